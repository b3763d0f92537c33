import os

SECRET_KEY = os.environ["DJANGO_SECRET_KEY"]
ALLOWED_HOSTS = ["localhost", "127.0.0.1"]
ROOT_URLCONF = "workers.views"
INSTALLED_APPS = ["workers"]
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "helpdesk.sqlite3"}}

CELERY_BROKER_URL = os.environ.get("BROKER_URL", "amqp://localhost")
CELERY_TASK_TIME_LIMIT = 30
CELERY_BEAT_SCHEDULE = {"weekly": {"task": "workers.tasks.improve_prompt", "schedule": 7 * 86_400}}
