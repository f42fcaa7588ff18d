"""Sends reconfig requests with kazoo, and prints what each gives.

Arguments: HOST:PORT of a follower and of the leader, the super user's login, and six server lines.
Servers 1 to 3 are the ensemble, and the rest do not run.
"""
import queue
import re
import sys

from kazoo.client import KazooClient
from kazoo.exceptions import ZookeeperError
from kazoo.security import make_acl, make_digest_acl

CONFIG = "/zookeeper/config"
follower, leader, super_login = sys.argv[1:4]
line: dict[int, str] = dict(enumerate(sys.argv[4:], 1))


def connect(address: str, *logins: str) -> KazooClient:
    client = KazooClient(address, timeout=120, auth_data=[("digest", login) for login in logins])
    client.start(120)
    return client


def describe(data: bytes, stat) -> str:
    """Leaves out the version, since the two servers count zxids differently."""
    text = re.sub(r"version=[0-9a-f]+$", "version=N", data.decode())
    return f"{text!r} dataVersion={stat.version} aversion={stat.aversion} length is right: {stat.dataLength == len(data)}"


def version() -> int:
    return int(admin.retry(admin.get, CONFIG)[0].rsplit(b"=", 1)[1], 16)


def reconfig(name: str, client: KazooClient, joining=None, leaving=None, members=None, from_config: int = -1) -> None:
    try:
        data, stat = client.reconfig(joining, leaving, members, from_config)
        print(f"{name}: {describe(data, stat)}, version is mzxid: {version() == stat.mzxid}")
    except ZookeeperError as error:
        print(f"{name}: {type(error).__name__}")


admin, alice = connect(follower, super_login), connect(follower, "alice:a")
print("at first:", describe(*alice.get(CONFIG)), alice.get_acls(CONFIG)[0])
reconfig("without permission", alice, leaving="3")
reconfig("without permission, and stale", alice, leaving="3", from_config=12345)
reconfig("stale", admin, leaving="3", from_config=12345)
reconfig("malformed line", admin, joining="server.4=nonsense")
reconfig("not a line", admin, joining="nonsense")
reconfig("malformed id", admin, leaving="three")
reconfig("no client port", admin, joining=line[4].split(";")[0])
reconfig("one would be left", admin, leaving="2,3")
reconfig("none would be left", admin, leaving="1,2,3")
reconfig("no quorum", admin, members=",".join([line[1], line[5], line[6]]))
reconfig("no change", admin)
reconfig("a stranger leaves", admin, leaving="9")

admin.set_acls(CONFIG, [make_digest_acl("alice", "a", write=True), make_acl("world", "anyone", read=True)])
# ZooKeeper checks the old ACL until its leader has applied the new one, which it has once a later session opens there.
connect(leader).stop()
events = queue.Queue()
admin.get(CONFIG, watch=events.put)
reconfig("an observer joins, by ACL", alice, joining=line[4].replace(";", ":observer;"), from_config=version())
event = events.get(timeout=120)
print("watch:", event.type, event.path)
reconfig("it leaves", admin, leaving="4")
reconfig("whole membership", admin, members=",".join(line[n] for n in (1, 2, 3, 5)))
print("at last:", describe(*admin.retry(admin.get, CONFIG)))
