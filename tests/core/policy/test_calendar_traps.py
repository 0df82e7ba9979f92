from hypothesis import given
from hypothesis import strategies as st

from crawlerproj.core.policy.calendar_traps import CalendarTraps, shape_of

PIECES = ["/", "a", "b", "1", "23", "-", "*", "%2F", "may", "?p=", "=-4"]
URLS = st.lists(st.sampled_from(PIECES), max_size=4).map(lambda p: "http://a.test/" + "".join(p))


@given(URLS, st.lists(URLS, max_size=30))
def test_a_trail_goes_to_every_other_link_of_the_same_shape(url, links):
    links = [*links, url.replace("1", "7"), url.replace("may", "june")]
    alike = {link for link in links if link != url and shape_of(link) == shape_of(url) != url}
    assert set(CalendarTraps().trap_states_from(url, links, "", "likeness")) == alike
