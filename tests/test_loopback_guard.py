import sys

import pytest


@pytest.mark.parametrize("event", ["socket.connect", "socket.sendto", "socket.bind"])
def test_the_guard_refuses_other_hosts(event):
    # Only the event is raised: no socket exists, so nothing can be sent.
    sys.audit(event, None, ("127.0.0.2", 9))
    with pytest.raises(RuntimeError, match="loopback only"):
        sys.audit(event, None, ("host.invalid", 9))
