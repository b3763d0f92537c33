"""The web pages: a live dashboard, and a report as one HTML file.

`server` serves the scripts in `static/` and the JSON of `payloads`, behind the access checks of
`guard`. `page` renders the report.
"""
