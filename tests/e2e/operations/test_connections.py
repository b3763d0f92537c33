"""A Redis as a platform team runs it: TLS, an ACL user, and Sentinel."""

import asyncio
import re
from dataclasses import replace
from urllib.parse import quote

import pytest
import redis
import trustme

import evofleet
from evofleet.infra.broker import may_broadcast
from evofleet.infra.embedded.executables import redis_server
from evofleet.infra.redis_url import Address
from tests.services import answers, free_port, listens
from tests.support import API_KEY, HARD, ROOT, Runner, wait_for

PASSWORD, SENTINEL_PASSWORD = "p@ss/word-1", "sentinel-2-pass"


def test_a_solo_worker_follows_a_failover_over_tls_as_an_acl_user(services, serve, monkeypatch):
    folder, authority = services.folder, trustme.CA()
    authority.cert_pem.write_to_path(ca := folder / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "key")
    rules = re.search(r"ACL SETUSER (.*)", (ROOT / "docs/operations.md").read_text())[1]
    user = "user " + rules.replace("PASSWORD", PASSWORD)

    def server(*lines, flags=()):
        port = free_port()
        tls = [f"tls-port {port}", "tls-auth-clients no", "tls-replication yes"]
        tls += [
            f"tls-cert-file {folder}/key",
            f"tls-key-file {folder}/key",
            f"tls-ca-cert-file {ca}",
        ]
        (file := folder / f"{port}.conf").write_text(
            "\n".join(["port 0", "bind 127.0.0.1", *tls, *lines])
        )
        process = services.start(redis_server(), file, *flags, cwd=folder)
        wait_for(lambda: listens(port))
        return port, process

    data = ('save ""', "requirepass admin", "masterauth admin", "repl-diskless-sync-delay 0", user)
    first, master = server(*data)
    second, _ = server(*data, f"replicaof 127.0.0.1 {first}", "dbfilename replica.rdb")
    admin = redis.Redis("127.0.0.1", second, password="admin", ssl=True, ssl_ca_certs=ca)
    wait_for(lambda: answers(admin) and admin.info()["master_link_status"] == "up")
    watching = (
        f"monitor main 127.0.0.1 {first} 1",
        "auth-pass main admin",
        "down-after-milliseconds main 2000",
    )
    sentinel, _ = server(
        f"requirepass {SENTINEL_PASSWORD}",
        *(f"sentinel {line}" for line in watching),
        flags=["--sentinel"],
    )
    login, query = f"evofleet:{quote(PASSWORD, safe='')}", f"?ssl_ca_certs={ca}"
    monkeypatch.setenv("EVOFLEET_SENTINEL_PASSWORD", SENTINEL_PASSWORD)
    services.env |= {
        "EVOFLEET_REDIS_URL": f"rediss+sentinel://{login}@127.0.0.1:{sentinel}/main/2{query}",
        "EVOFLEET_SENTINEL_PASSWORD": SENTINEL_PASSWORD,
    }
    services.start("celery", "-A", "evofleet", "worker", "--pool", "solo")
    services.start("evofleet", "scheduler")
    provider = serve(replace(HARD, task_seconds=0.05))
    handle = Runner(services.url).submit(provider, max_evals=110)
    wait_for(lambda: provider.stats.task > 30)
    master.kill()
    assert handle.result(timeout=120).best.val.n == 24
    assert "left until its lease runs out" not in services.logs()  # no retries ran out

    direct = f"rediss://{login}@127.0.0.1:{second}/2"
    assert evofleet.Run(handle.name, redis=direct + query).status().status == "finished"
    with pytest.raises(evofleet.StackError, match="certificate verify failed"):
        evofleet.Run(handle.name, redis=direct).status()
    for topic in ("conf", "stats"):
        assert services.start("celery", "-A", "evofleet", "inspect", "-t", 3, topic).wait() == 0
    for secret in (PASSWORD, login, SENTINEL_PASSWORD, API_KEY):
        assert secret not in services.logs()


@pytest.mark.parametrize(("channels", "may"), [("allchannels", True), ("resetchannels", False)])
def test_a_worker_finds_out_whether_its_acl_allows_broadcasts(shared, channels, may):
    shared.database.execute_command("ACL", "SETUSER", "narrow", "on", ">pw", "+@all", channels)
    address = Address(shared.url.replace("//", "//narrow:pw@"))
    assert asyncio.run(may_broadcast(address)) is may


@pytest.mark.parametrize(
    ("url", "broker"),
    [
        ("redis://cache", "redis://cache:6379/0"),
        ("redis://:a%40b@[::1]:7000/3", "redis://:a%40b@[::1]:7000/3"),
        ("rediss://me:pw@cache/1?ssl_cert_reqs=none", "redis://me:pw@cache:6379/1"),
        ("unix:///run/my%20redis?db=4", "redis+socket:///run/my%20redis?virtual_host=4"),
        ("redis+sentinel://:pw@a,b:7/main", "sentinel://:pw@a:26379/0;sentinel://:pw@b:7/0"),
    ],
)
def test_one_url_serves_the_store_and_the_broker(url, broker):
    assert Address(url).broker_url == broker


@pytest.mark.parametrize("url", ["cache:6379", "redis://:se/cret@cache", "redis+sentinel://a:1"])
def test_a_bad_url_is_explained_and_not_repeated(url):
    with pytest.raises(evofleet.BadInput, match="must be redis://") as raised:
        Address(url)
    assert url not in str(raised.value)
    assert raised.value.__suppress_context__


def test_a_scheduler_may_start_before_its_redis(services):
    scheduler = services.start("evofleet", "scheduler", "--redis", f"unix://{services.folder}/sock")
    wait_for(lambda: "cannot be reached" in scheduler.log.read_text())
    services.redis()
    assert wait_for(lambda: services.alive("scheduler"))
    scheduler.terminate()
    assert (scheduler.wait(), services.alive("scheduler")) == (0, [])
