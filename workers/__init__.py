"""The Celery worker and its four tasks."""
