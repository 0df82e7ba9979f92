"""The address rule: which IP addresses a crawl may connect to."""

from collections.abc import Mapping, Sequence
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from crawlerproj.core.model.execution import Execution
from crawlerproj.core.model.operator_settings import Settings

Address = IPv4Address | IPv6Address
# True allows all private addresses, False allows none, and a tuple allows those networks.
Private = bool | tuple[IPv4Network | IPv6Network, ...]
EVERY_HOST = "*"

_EC2_METADATA_V6 = ip_address("fd00:ec2::254")
_NAT64 = ip_network("64:ff9b::/96")


def may_connect(address: Address, *, private_allowed: Private) -> bool:
    address = _unwrapped(address)
    if address.is_link_local or address.is_multicast or address == _EC2_METADATA_V6:
        return False
    if private_allowed is True or not _is_private(address):
        return True
    return any(address in network for network in private_allowed or ())


def private_hosts(start_hosts: Mapping[str, Sequence[Address]]) -> tuple[str, ...]:
    """Return the hosts that a crawl may reach at a private address, given its start hosts.

    A crawl that starts only on private addresses may reach any host. A crawl that also starts on
    public addresses may reach only the private hosts that it names, so that no public page can lead
    it further into the private network.
    """
    private = [host for host, addresses in start_hosts.items() if are_private(addresses)]
    return (EVERY_HOST,) if private and len(private) == len(start_hosts) else tuple(private)


def private_for(host: str, execution: Execution, settings: Settings) -> Private:
    if execution.crawler.api_made:
        return settings.networks_for_brands
    if EVERY_HOST in execution.private_hosts or host in execution.private_hosts:
        return True
    # A user's spider may call on services of its own, which the operator has to name.
    runs_users_code = execution.crawler.spider or not execution.crawler.has_strategy
    return settings.networks_for_brands if runs_users_code else False


def are_private(addresses: Sequence[Address]) -> bool:
    return bool(addresses) and all(_is_private(_unwrapped(address)) for address in addresses)


def _is_private(address: Address) -> bool:
    if isinstance(address, IPv6Address) and (address.is_site_local or address.is_reserved):
        return True
    return not address.is_global


def _unwrapped(address: Address) -> Address:
    """Return the IPv4 address embedded in an IPv6 address, or else the address itself."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(int(address) & 0xFFFFFFFF)
    return address.ipv4_mapped or address.sixtofour or address
