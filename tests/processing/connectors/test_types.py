"""Phone numbers, prices and opening hours come out in one form, or are reported."""

import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlerproj.processing.connectors.hours import opening_hours
from tests.processing.connectors.test_connectors import find

LEEDS = "+441134960000"


def read(html, kind, **keys):
    """Return the value, or else the problem."""
    rule = {"select": "div", "as": kind, **keys}
    found = find(f"<div>{html}</div>", {"type": "t", "name": "n", "fields": {"f": rule}})
    assert len(found.entities) + len(found.problems) == 1
    return found.entities[0].fields["f"] if found.entities else found.problems[0]


@pytest.mark.parametrize("html", [
    "Tel: +44 (0)113 496-0000", "0113&nbsp;496&nbsp;0000 (9am to 5pm)", "0044 113 4960000",
    "<a href='tel:+44%20113%204960000'>Call us 24/7</a>", "tel:+44-113-496-0000;ext=2",
    "Fax: 0113 496 0001<br>Tel: 0113 496 0000", "T. 0113 496 0000 / +44 113 496 0000",
    "<a href='tel:+441134960000'>0113 496 0000</a><a href='mailto:a@b.example'>Email us</a>",
    "<span>Phone</span><span>0113 496 0000</span>", "<a href='tel:01134960000'>496 0000</a>",
    "0113 496 0000 (tel) 0113 496 0001 (fax)", "(T) 0113 496 0000 (F) 0113 496 0001",
    "0113 496 0001 (fax), 0113 496 0000", "Tel/Fax: 0113 496 0000", "Unit F, 0113 496 0000",
    "T 0113 496 0000 F 0113 496 0001", "0113 496 0000 Fax 0113 496 0001",
    "<a href='tel:01134960001'>Fax us</a><a href='tel:01134960000'>Call us</a>",
])  # fmt: skip
def test_phone_numbers(html):
    assert read(html, "phone", region="gb") == LEEDS


@pytest.mark.parametrize("html", [
    "Fax: 0113 496 0000", "F. 0113 496 0000", "0113 496 0000 (fax)", "Fax no. 0113 496 0000",
    "Telefax 0113 496 0000", "0113 496 0000 fax", "<a href='tel:01134960000'>Fax</a>",
])  # fmt: skip
def test_a_fax_number_goes_only_into_a_fax_field(html):
    assert "is a fax number" in read(html, "phone", region="GB")
    fields = {"fax": {"select": "div", "as": "phone", "region": "GB"}}
    found = find(f"<div>{html}</div>", {"type": "t", "fields": fields})
    assert found.entities[0].fields == {"fax": LEEDS}


def test_a_phone_number_in_doubt_is_reported():
    two = "0113 496 0000 or +1 212 555 0100"
    assert "several phone numbers" in read(two, "phone", region="GB")
    assert read(two, "phone", region="GB", all=True) == [LEEDS, "+12125550100"]
    assert "set a region" in read("0113 496 0000", "phone")
    assert "no phone number of GB" in read("496 0000", "phone", region="GB")


@pytest.mark.parametrize(("html", "default", "amount", "currency"), [
    ("£1,299", None, 1299, "GBP"), ("1.299,00 €", "USD", 1299, "EUR"), ("$5", "cad", 5, "CAD"),
    ("US$ 5.50", "CAD", 5.5, "USD"), ("$5 AUD", None, 5, "AUD"), ("NZD $5", None, 5, "NZD"),
    ("From 12.50", "EUR", 12.5, "EUR"), ("CHF 1'299.\u2013", None, 1299, "CHF"),
    ("1 299 kr", "SEK", 1299, "SEK"), ("49,99 zł", None, 49.99, "PLN"),
    ("35€99", None, 35.99, "EUR"),
    ("<del>£20</del> £15 (25% off)", None, 15, "GBP"), ("£2 per 100 g", None, 2, "GBP"),
    ("<sup>$</sup>1,219<sup>99</sup>", "USD", 1219.99, "USD"), ("-€5", None, -5, "EUR"),
    ("2 for £5", None, 5, "GBP"), ("£5 £5", None, 5, "GBP"), ("Size M 20 EUR", None, 20, "EUR"),
    ("Price - £5", None, 5, "GBP"), ("£<b>19</b><small>99</small>", None, 19.99, "GBP"),
    ("£5.<i>50</i>", None, 5.5, "GBP"), ("99p", "GBP", 0.99, "GBP"), ("99¢", "USD", 0.99, "USD"),
    ("50 pence each", "GBP", 0.5, "GBP"), ("145.9p per litre", "GBP", 1.459, "GBP"),
    ("£1.50p", None, 1.5, "GBP"), ("Price: 80 / night", "EUR", 80, "EUR"),
    ("£19.99, 3 left", None, 19.99, "GBP"), ("£19<b>20% off</b>", None, 19, "GBP"),
    ("<b>1</b><b>299</b> kr", "SEK", 1299, "SEK"), ("£1,<b>299</b>", None, 1299, "GBP"),
])  # fmt: skip
def test_prices(html, default, amount, currency):
    assert read(html, "price", currency=default) == {"amount": amount, "currency": currency}


@pytest.mark.parametrize("html", [
    "<span>€19.</span> <span>99</span>", "€19 .99", "<div>19,</div><div>99 €</div>", "€ 19 . 99",
    "€19<sup>99</sup>", "€19 <sup>99</sup>", "€19⁹⁹", "<b>19</b><b>99 €</b>", "€<b>19</b>99",
    "€19.99<sup>12</sup>", "19 € 99", "19<sup>€99</sup>", "From €19. 99 each", "19<sup>,99</sup> €",
    "<i>€</i><i>19<i>.</i></i><i>99</i>", "€19.99<b>3 left</b>",
])  # fmt: skip
def test_cents_that_stand_apart(html):
    assert read(html, "price") == {"amount": 19.99, "currency": "EUR"}


def test_a_regex_sees_raised_cents():
    found = read("Now $19<sup>99</sup>", "price", currency="USD", regex=r"[\d.]+")
    assert found == {"amount": 19.99, "currency": "USD"}


@pytest.mark.parametrize("html", ["19<sup>99</sup>", "10<sup>3</sup>", "10³", "1 1/2", "2 lakh"])
def test_a_number_in_doubt_is_reported(html):
    assert read(html, "number").startswith("n: f: ")


@pytest.mark.parametrize(("html", "default", "cause"), [
    ("$5", None, "set the currency that $ means"), ("$5", "EUR", "is ambiguous"),
    ("5", None, "names no currency"), ("1,299", "EUR", "set decimal"), ("Free", "EUR", "no price"),
    ("€ 17 62", None, "several prices"),
    ("Was £20, now £15", None, "several prices"), ("£10-20", None, "several prices"),
    ("€5 / £5", None, "several prices"), ("€1.2M", None, "abbreviated"),
    ("£2.5m", None, "abbreviated"), ("1,2 Millionen €", "EUR", "abbreviated"),
    ("Only 3 left", "GBP", "may be no price"), ("Out of stock until 2027", "GBP", "no price"),
    ("Size 10, 25 €", None, "several"), ("£19. 24 month warranty", None, "several"),
    ("£19<b>3 left</b>", None, "several"), ("£2 500 g", None, "several"),
    ("£1, 299", None, "several"), ("Was £1.20, now 99p", "GBP", "several"),
    ("20 € 15 €", None, "several"), ("<b>€20</b><b>€15</b>", None, "several"),
    ("$3<sup>499</sup>", "USD", "several"), ("12 in", "USD", "no price"),
    ("0.99p", "GBP", "ambiguous"), ("99p", "USD", "ambiguous"), ("£19 .99 or so", None, "several"),
])  # fmt: skip
def test_a_price_in_doubt_is_reported(html, default, cause):
    assert cause in read(html, "price", currency=default)


WEEK = "Mo-Fr 09:00-17:30; Sa 10:00-16:00; Su closed"
DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
TIMES = ["9:00 AM &ndash; 5:30 PM"] * 5 + ["10am - 4pm", "Closed"]
ROWS = list(zip(DAYS, TIMES, strict=True))


@pytest.mark.parametrize("html", [
    "Mon&ndash;Fri 9am-5:30pm, Sat 10-4, Sun closed",
    "Mo,Tu,We,Th,Fr 09:00-17:30; Sa 10:00-16:00; Su off",
    "Our Leeds opening hours: weekdays from 9 a.m. to 5.30 p.m. Saturdays 10 till 4. "
    "Closed Sundays",
    "9-5:30 M-F, Sat 10-4pm; closed Sun",
    "Closed Sunday, Monday through Friday 0900-1730, Saturday 1000-1600",
    "Daily 9-5:30; Sat 10-4; Sun closed",
    "Öffnungszeiten: Mo. bis Fr. 9&ndash;17.30 Uhr, Sa. 10&ndash;16 Uhr, So. geschlossen",
    "Du lundi au vendredi de 9h à 17h30, samedi 10h-16h, fermé le dimanche",
    "Lunes a viernes de 9:00 a 17:30, sábado 10 a 16, domingo cerrado",
    "<table><tr><th>Day<th>Hours" + "".join(f"<tr><td>{d}<td>{t}" for d, t in ROWS) + "</table>",
    f"<table><tr><th>{'<th>'.join(DAYS)}<tr><td>{'<td>'.join(TIMES)}</table>",
    "".join(f"<span>{day}</span><span>{time}</span>" for day, time in ROWS),
])  # fmt: skip
def test_one_week_in_many_wordings(html):
    assert read(html, "hours") == WEEK


def test_a_list_of_days_is_one_week():
    rows = "".join(f"<li>{day}: {time}" for day, time in ROWS)
    assert read(rows, "hours", select="li", all=True) == WEEK


@pytest.mark.parametrize(("text", "hours"), [
    ("Mon 9am-5pm EST", "Mo 09:00-17:00"),
    ("24/7", "Mo-Su 00:00-24:00"), ("Open 24 hours", "Mo-Su 00:00-24:00"),
    ("Sat & Sun noon to midnight", "Sa-Su 12:00-24:00"), ("Fri 6pm-2am", "Fr 18:00-02:00"),
    ("Tues-Thurs 9-12, 1-5", "Tu-Th 09:00-12:00,13:00-17:00"),
    ("Mon 12-2, 6-10", "Mo 12:00-14:00,18:00-22:00"),
    ("Mo 08:00-12:00 Mo 14:00-18:00", "Mo 08:00-12:00,14:00-18:00"),
    ("Mo 10:00-11:30", "Mo 10:00-11:30"),
    ("Sun-Mon 5-10pm", "Mo 17:00-22:00; Su 17:00-22:00"), ("Monday 9:00 17:00", "Mo 09:00-17:00"),
    ("Sun by appointment. Bank holidays closed", 'Su "by appointment"; PH closed'),
    ("Sa 10:00-02:00", "Sa 10:00-02:00"), ("Sat 11-11", "Sa 11:00-23:00"),
    ("Sat 8-12", "Sa 08:00-12:00"),
    ("Fri 5-1am", "Fr 17:00-01:00"), ("Sat 11-2pm", "Sa 11:00-14:00"),
])  # fmt: skip
def test_hours(text, hours):
    assert opening_hours(text) == opening_hours(hours) == hours


@pytest.mark.parametrize("text", [
    "9am-5pm", "Mon-Fri", "Call us", "Mon 7-10", "Mon 9-10pm", "Mon 10-11", "Mon 9am-late",
    "Mon 25-26",
    "Daily except Sunday 9-5", "First Sunday 10-4", "Mon-Fri 9-5, closed 12-1", "T 9-5",
    "Fri 11-1am",
    "Mon-Wed-Fri 9-5", "Mon ✗ Tue 9-5",
    "Mon-Fri 9-5, Mon-Fri 10-6", "Mon-Fri 9-5, closed 25 Dec", "Mo 09:00-17:00,12:00-18:00",
    "Summer hours: Mon 9-5 Winter hours: Mon 10-4", "Mon-Fri 9-5 Sat Sun", "Su[1] 10:00-16:00",
])  # fmt: skip
def test_hours_in_doubt_are_refused(text):
    with pytest.raises(ValueError):
        opening_hours(text)


WORDS = [
    "Mon",
    "Fri",
    "sat",
    "-",
    ",",
    ";",
    "9",
    "5",
    "12",
    "09:00",
    "17:30",
    "24:00",
    "2am",
    "11pm",
    "closed",
    "noon",
    "daily",
    "PH",
    "24/7",
]


@given(st.lists(st.sampled_from([*WORDS, "9-5", "Mo-Su", "18:00-02:00"]), max_size=8))
def test_whatever_is_read_as_hours_reads_the_same_again(words):
    hours = None
    with contextlib.suppress(ValueError):
        hours = opening_hours(" ".join(words))
    assert hours is None or opening_hours(hours) == hours
