"""The app for `celery -A evofleet`: for a worker on any pool, `inspect` or Flower."""

import sys
from pathlib import Path

from evofleet.client.options.settings import fleet_url
from evofleet.host import install
from evofleet.infra.broker import OwnApp
from evofleet.infra.redis_url import Address

if not (_url := fleet_url(None)):
    raise SystemExit("Set EVOFLEET_REDIS_URL to the fleet's Redis.")
sys.path.append(str(Path.cwd()))  # for allowed modules; Celery has it there only for this import
app = OwnApp(Address(_url))
install(app)
