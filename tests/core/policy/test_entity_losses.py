"""Merging occurrences, and keeping what pages have stopped saying."""

from hypothesis import given
from hypothesis import strategies as st

from crawlerproj.core.model.entity import Entity
from crawlerproj.core.model.occurrence import WHOLE, Loss, PageVersion
from crawlerproj.core.policy.entity_losses import entity_losses, is_too_many, updated, without
from crawlerproj.core.policy.entity_merge import field_changes, merged, sources
from crawlerproj.core.policy.entity_successors import Successors
from crawlerproj.core.policy.field_paths import missing_paths

leaves = st.sampled_from(["a", "b", 0, ["c"]])
names = st.sampled_from("xyz")
fields = st.dictionaries(names, leaves | st.dictionaries(names, leaves, min_size=1), min_size=1)


def read(old, values, serial, url="/a"):
    found = None if values is None else Entity("e", "t", url, values, {}, "c")
    return updated(old, found, PageVersion(serial, f"h{serial}", None), Loss(serial, "changed"))


@given(st.lists(fields | st.none(), min_size=1, max_size=5), fields)
def test_nothing_is_lost_before_the_guard_agrees_and_then_the_page_is_all_that_is_left(
    later, first
):
    occurrence = read(None, first, 1)
    for serial, values in enumerate(later, 2):
        before, occurrence = occurrence, read(occurrence, values, serial)
        assert not list(missing_paths(before.entity.fields, occurrence.entity.fields))
        assert read(occurrence, values, serial + 1) == occurrence
    left = without(occurrence, occurrence.losses)
    assert (left and left.entity.fields) == later[-1]
    assert bool(entity_losses([occurrence])) == bool(occurrence.losses)


@given(st.lists(fields, min_size=2, max_size=4), st.randoms())
def test_a_merge_does_not_depend_on_the_order(pages, chance):
    occurrences = [read(None, values, n // 2, f"/{n}") for n, values in enumerate(pages)]
    assert merged(chance.sample(occurrences, len(pages))) == merged(occurrences)


def test_the_latest_value_wins_although_the_other_page_changed_later():
    listed = read(None, {"price": 100, "name": "Desk", "stock": 3}, 1, "/list")
    own = read(read(None, {"price": 100}, 1, "/desk"), {"price": 80}, 2, "/desk")
    listed = read(listed, {"price": 100, "name": "Desk", "stock": 2}, 3, "/list")
    assert merged([listed, own]).fields == {"price": 80, "name": "Desk", "stock": 2}
    assert {k: v.version_of(k).hash for k, v in sources([listed, own]).items()} == {
        "price": "h2",
        "name": "h1",
        "stock": "h3",
    }


def test_only_what_no_other_page_gives_is_a_loss():
    listed = read(None, {"name": "Leeds"}, 1, "/list")
    own = read(None, {"name": "Leeds", "offer": {"price": 5, "unit": "kg"}}, 1)
    assert list(entity_losses([listed, read(own, None, 2)])) == ["offer"]
    assert list(entity_losses([listed, read(own, {"offer": {"unit": "g"}}, 2)])) == ["offer.price"]
    assert list(entity_losses([read(listed, None, 2), read(own, None, 2)])) == [WHOLE]
    assert field_changes(own.entity, listed.entity) == {
        "offer": {"before": {"price": 5, "unit": "kg"}, "after": None}
    }


def test_a_default_hides_no_loss_and_beats_no_real_value():
    def with_default(old, value):
        found = Entity("e", "t", "/b", {"name": "Leeds", "phone": value}, {}, "c")
        return updated(old, found, PageVersion(2, "h2", None), Loss(2, "changed"), {"phone"})

    real, bare = read(None, {"phone": "0113"}, 1), with_default(None, "none")
    held = with_default(real, "none")
    assert (held.entity.fields["phone"], list(held.losses)) == ("0113", ["phone"])
    assert merged([real, bare]).fields["phone"] == "0113"
    assert with_default(bare, "n/a").entity.fields["phone"] == "n/a"


def test_values_in_lists_are_guarded_and_members_have_their_own_age():
    hours = read(None, {"hours": [{"day": "Mo", "opens": "9"}, {"day": "Su"}]}, 1)
    held = read(hours, {"hours": {"day": "Mo"}}, 2)
    assert (held.entity, list(entity_losses([held]))) == (hours.entity, ["hours.opens"])
    assert without(held, ["hours.opens"]).entity.fields == {"hours": [{"day": "Mo"}, {"day": "Su"}]}

    listed, own = (read(None, {"offer": {"price": 100, "stock": 3}}, 1, url) for url in "ab")
    own = read(own, {"offer": {"price": 80, "stock": 3}}, 2, "b")
    listed = read(listed, {"offer": {"price": 100, "stock": 2}}, 3, "a")
    assert merged([listed, own]).fields == {"offer": {"price": 80, "stock": 2}}


def test_falling_back_on_an_older_value_is_a_loss():
    listed, own = read(None, {"phone": "old"}, 1, "/list"), read(None, {"phone": "new"}, 2)
    pages = [listed, read(own, None, 3)]
    assert (merged(pages).fields, list(entity_losses(pages))) == ({"phone": "new"}, ["phone"])


def test_who_succeeds_a_lost_entity():
    def succeeds(url, type="t", copy=False, is_new=True, has_changed=True, **values):
        successors = Successors()
        for key in "12":
            lost = Entity(key, "t", "/a", {"name": "Leeds", "map": "/a#map"}, {}, "c")
            successors.add_lost(lost, is_on_a_copy=copy)
        entity = Entity("3", type, url, {"name": "Leeds", "map": f"{url}#map", **values}, {}, "c")
        return len(list(successors.replaced_by(entity, is_new=is_new, has_changed=has_changed)))

    assert (succeeds("/b"), succeeds("/b", has_changed=False), succeeds("/b", x=1)) == (1, 0, 0)
    assert (succeeds("/b", copy=True, has_changed=False), succeeds("/a", x=1)) == (2, 1)
    assert (succeeds("/a", "other"), succeeds("/a", "other", is_new=False)) == (0, 1)


def test_the_share_and_its_floor():
    cases = [(4, 4, 10), (5, 50, 10), (5, 49, 10), (1, 1000, 0), (9, 9, 100)]
    assert [is_too_many(*case) for case in cases] == [False, False, True, True, False]
