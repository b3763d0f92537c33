from django.db import models


class Ticket(models.Model):
    text = models.TextField()
    queue = models.CharField(max_length=100)


class Prompt(models.Model):
    run = models.CharField(max_length=64, unique=True)
    text = models.TextField()
    examples = models.JSONField()
    score = models.FloatField()
