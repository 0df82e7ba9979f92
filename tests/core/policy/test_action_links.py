import pytest

from crawlerproj.core.extract.html import read_html
from crawlerproj.core.model.crawler import Options
from crawlerproj.core.policy.scope import Scope
from crawlerproj.core.policy.urls import normalize

SITE = "https://example.com"
ACTIONS = """
    /wp-admin/post.php?post=4&action=trash&_wpnonce=5f2a9c01bd /wp-admin/ /blog/wp-admin/edit.php
    /?p=4&_wpnonce=5f2a9c01bd /course/view.php?id=2&hide=7&sesskey=Ab3dE /x?csrf_token=abc
    /index.php?option=com_content&0123456789abcdef0123456789abcdef=1 /node/4/flag?token=abc
    /doku.php?id=start&do=admin /doku.php?id=start&sectok=abc /secure/Issue.jspa?atl_token=abc
    /checkout/cart/x/form_key/Ab3dE6gH9jK2mN5p/ /index.php?title=Main&action=watch
    /index.php?title=Main&action=rollback&from=Ada /comment.php?action=deletecomment&c=3
    /tags?action=delete&id=7 /forum?do=markread /index.php?task=article.publish
    /ucp.php?mode=delete_cookies /list?delete=7 /cart/?remove_item=ab12 /shop/?add-to-cart=12
    /index.php?route=account/wishlist/remove /orders/12/cancel /orders/12/cancel/ /delete/12
    /delete.php?id=3 /deleteUser.do?id=3 /del_post?id=4 /posts/4/mark-as-read /posts/4/publish
    /issues/PROJ-4/close /posts/4/edit /account/delete /cart/clear /clear-cart /delete-account
    /notifications/mark-all-read /newsletter/unsubscribe /help/articles/123/delete /blog/delete/12
    /blog/posts/4/publish /wiki/Main?action=purge
    /files/550e8400-e29b-41d4-a716-446655440000/archive /delete-invoice/12 /beitrag/4/l%C3%B6schen
    /articles/4/supprimer /admin /admin/users /en/administrator/index.php /admin.php?page=2
    /index.php?action=admin;area=ban /users/ada/unfollow /vote.php?id=4
"""
PAGES = """
    / /help/delete-your-account /help/delete-account /blog/how-to-cancel-an-order /docs/api/delete
    /docs/commands/remove.html /wiki/Delete /faq/cancel-subscription /cancellation-policy
    /remove-stains /2026/03/12/cancel-culture/ /2026/03/12/update/
    /questions/123/how-to-delete-a-branch /hc/articles/123-delete-account /author/admin/
    /users/admin /docs/admin/backups /archive /archive/2024 /watch?v=abc /install /search?q=delete
    /?s=delete /list?page=2&sort=new /list?page_token=abc /list?nextPageToken=abc /files/delete.pdf
    /index.php?title=Main&action=history /?action=view&id=3
    /index.php?route=product/category&path=20 /tag/trash /category/spam/ /orders/12 /deleted-scenes
    /news/archive /products/new /forum?start=20 /posts/4?replytocom=7 /styles/a.jpg?itok=abc
    /administrative-law /list?lang=de&add=1 /how-to-delete-your-account /index.php?action=archive
"""


def scope(*allowed, start="/"):
    auth = {"type": "bearer", "token_env": "TOKEN", "allow_links": allowed}
    return Scope(Options(auth=auth, strategy="all"), [SITE + start])


@pytest.mark.parametrize("path", ACTIONS.split())
def test_a_link_that_acts_is_refused_only_with_credentials(path):
    url = normalize(SITE + path)
    assert scope().refusal(url, 1) == "action"
    assert Scope(Options(), [SITE + "/"]).refusal(url, 1) is None
    assert scope("*").refusal(url, 1) is None


@pytest.mark.parametrize("path", PAGES.split())
def test_a_page_about_an_action_is_read(path):
    assert scope().refusal(SITE + path, 1) is None


def test_a_start_url_opens_its_admin_area_but_none_of_the_buttons_there():
    inside = scope(start="/admin/manual")
    assert inside.refusal(SITE + "/admin/reports", 1) is None
    assert inside.refusal(SITE + "/admin/reports/4/delete", 1) == "action"
    assert inside.refusal(SITE + "/wp-admin/", 1) == "action"


def test_scripts_may_read_with_a_token_but_not_act():
    refuses = scope().refuses_to_scripts
    assert not refuses(SITE + "/wp-json/posts?_wpnonce=abc") and not refuses(SITE + "/delete.js")
    assert refuses(SITE + "/api/messages/4/mark-read") and refuses(SITE + "/logout")


@pytest.mark.parametrize(
    ("markup", "sign"),
    [
        ('<a href="/x" data-method="DELETE">Go</a>', "method"),
        ('<a href="/x" data-turbo-method="post">Go</a>', "method"),
        ('<a href="/x" hx-delete="/x">Go</a>', "method"),
        ('<a href="/x" data-confirm="Sure?">Go</a>', "confirm"),
        ("""<a href="/x" onclick="return confirm('Sure?')">Go</a><a href="/x">Go</a>""", "confirm"),
        ('<map><area href="/x" class="js-confirm"></map>', "confirm"),
        ('<a href="/x">Move to Trash</a>', "label"),
        ('<a href="/x"><img src="i.png"></a><a href="/x">Löschen</a>', "label"),
        ('<a href="/x"><img alt="Delete" src="i.png"></a>', "label"),
        ('<a href="/x" title="Remove item"><i class="icon"></i></a>', "label"),
        ('<a href="/x">Log out</a>', "label"),
        ('<a href="/x" data-method="get">Go</a>', None),
        ('<a href="/x">How to delete your account</a>', None),
        (
            '<a href="/x">Show</a><a href="/x" data-method="delete" data-confirm="?">Destroy</a>',
            None,
        ),
        ('<a href="/docs/delete">Delete</a>', None),
        ('<a href="/help/delete-account">Delete account</a>', None),
    ],
)
def test_markup_shows_a_button(markup, sign):
    facts = read_html(markup.encode(), SITE + "/", None, with_actions=True)
    assert facts.action_links == ([[SITE + "/x", sign]] if sign else [])
    assert len(facts.links) == (0 if sign else 1)
