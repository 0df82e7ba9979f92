"""Which IP addresses a crawl may connect to."""

from ipaddress import ip_address

import pytest

from crawlerproj.core.policy.address_rule import may_connect, private_hosts


@pytest.mark.parametrize(
    ("address", "by_default", "if_allowed"),
    [
        *((a, True, True) for a in ("93.184.216.34", "2606:4700::1", "64:ff9b::5db8:d822")),
        *((a, False, True) for a in ("127.0.0.1", "10.0.0.1", "100.64.0.1", "0.0.0.0", "::1")),
        *(
            (a, False, True)
            for a in ("fd12::1", "::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::")
        ),
        *((a, False, False) for a in ("169.254.169.254", "fe80::1", "::ffff:169.254.0.1")),
        *((a, False, False) for a in ("fd00:ec2::254", "224.0.0.1")),
    ],
)
def test_the_address_rule(address, by_default, if_allowed):
    verdicts = [may_connect(ip_address(address), private_allowed=a) for a in (False, True)]
    assert verdicts == [by_default, if_allowed]


def test_where_a_crawl_starts_decides_which_hosts_may_be_private():
    public, private = ip_address("93.184.216.34"), ip_address("10.0.0.1")
    assert private_hosts({"in": [private]}) == ("*",)
    assert private_hosts({"out": [public]}) == ()
    assert private_hosts({"unknown": []}) == ()
    assert private_hosts({"both": [public, private]}) == ()
    assert private_hosts({"out": [public], "in": [private]}) == ("in",)
