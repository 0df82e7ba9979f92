"""A chain's site: an index of stores, and a page for each, which differ as real ones do."""

_STARTS = ("Ash", "Brad", "Chel", "Dun", "Elm", "Fair")
TOWNS = [start + end for start in _STARTS for end in ("by", "ford", "ham", "ton", "wick")]


def phone_of(n):
    return f"0113 496 {n:04}"


def store_page(n):
    """Every fifth store has no phone, and every third has a notice that moves the rest down."""
    phone = f"<dt>Phone</dt><dd>{phone_of(n)}</dd>" if n % 5 != 4 else ""
    notice = "<div><p>Closed for painting on Monday.</p></div>" if n % 3 == 2 else ""
    return f"""<!doctype html><html lang="en-GB"><title>{TOWNS[n]} | Acme</title>
    <link rel="stylesheet" href="/site.css"><body class="page-{TOWNS[n].lower()}">
    <nav><ul><li><a href="/">Home</a><li><a href="/stores/">Stores</a></ul></nav>
    <main id="store-{n + 100}"><h1 class="css-1x9k{n}z">Acme {TOWNS[n]}</h1>{notice}
    <img src="/photos/{n}.jpg" alt="The shop front">
    <div><p class="mt-2 store-address">{n + 1} High Street<br>{TOWNS[n]}<br>LS{n + 1} 4AB</p></div>
    <dl>{phone}<dt>Fax</dt><dd>0113 496 09{n:02}</dd><dt>Manager</dt><dd>Pat {TOWNS[-n]}</dd></dl>
    <details><summary>Opening hours</summary><table>
    <tr><th>Monday to Friday<td>9:00 - {17 + n % 3}:00<tr><th>Saturday<td>10:00 - 16:00
    <tr><th>Sunday<td>Closed</table></details></main>
    <footer>Head office: <a href="tel:+442079460000">020 7946 0000</a></footer>"""


def index_page():
    cards = "".join(
        f'<li class="card"><h2><a href="/stores/{town.lower()}">Acme {town}</a></h2>'
        f"<p>{n + 1} High Street</p><p><b>Phone:</b> {phone_of(n)}</p></li>"
        for n, town in enumerate(TOWNS)
    )
    return f"""<!doctype html><html lang="en-GB"><title>Stores | Acme</title>
    <nav><ul><li><a href="/">Home</a><li><a href="/stores/">Stores</a></ul></nav>
    <main><h1>Our stores</h1><ul>{cards}</ul></main>"""


def store_site():
    pages = {f"/stores/{town.lower()}": store_page(n) for n, town in enumerate(TOWNS)}
    home = '<title>Acme</title><a href="/stores/">Stores</a>'
    return pages | {"/": home, "/stores/": index_page()}
