import pytest

from tests.support.login_sites import NAME, PLAIN_FORM, SECRET, cookie_site
from tests.web.browsing import button, console, expect, link, shows_as_text


@pytest.mark.long
def test_an_editor_adds_tries_mends_and_removes_a_login(api, browser, serve):
    site, brand = cookie_site(serve, PLAIN_FORM), api.brand()
    with console(browser, f"{api.url}/#token={brand.token}", refusals=[422, 400]) as page:
        link(page, "New crawler").click()
        page.get_by_label("Name", exact=True).fill("members")
        page.get_by_label("Start URLs").fill(site.url)
        page.get_by_label("This site needs a login").check()
        button(page, "Create and add the login").click()

        page.get_by_label("Login form").check()
        assert not site.log
        login_page, password = (
            page.get_by_label(x, exact=True) for x in ("Login page", "Password")
        )
        login_page.fill(f"{site.origin}/login")
        page.get_by_label("User name", exact=True).fill(NAME)
        password.fill("guess")
        button(page, "Try it").click()
        shows_as_text(page, 'It said: "We do not know *** with ***."')
        assert brand.get("/v1/crawlers/members").json()["auth"] is None

        button(page, "Save and run").click()
        link(page, "Check the login").click()
        expect(password).to_have_attribute("placeholder", "Saved. Type here to replace it.")
        login_page.fill(f"{site.origin}/elsewhere")
        button(page, "Try it").click()
        shows_as_text(page, "Give it again, since where or how it is sent has changed")
        login_page.fill(f"{site.origin}/login")
        password.fill(SECRET)
        button(page, "Save").click()
        expect(password).to_have_value("")
        button(page, "Try it").click()
        shows_as_text(page, 'Signed in. The start page\'s title is "Members".')
        assert brand.post("/v1/crawlers/members/login-trial").json()["ok"]

        button(page, "Remove…").click()
        button(page, "Remove login").click()
        expect(button(page, "Remove…")).to_have_count(0)
    assert brand.post("/v1/crawlers/members/login-trial").json()["error"]["field"] == "auth"
    assert not site.counts["/elsewhere"]
