"""The project's usual Celery app. The last line adds evofleet's tasks to it."""

import os

from celery import Celery

import evofleet

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "helpdesk.settings")

app = Celery("helpdesk")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()

optimize = evofleet.install(app)
