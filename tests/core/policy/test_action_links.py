import pytest

from crawlerproj.core.extract.html import read_html
from crawlerproj.core.model.options import Options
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
    /ucp.php?mode=delete_cookies /list?delete=7
    /index.php?route=account/address/delete /orders/12/cancel /orders/12/cancel/ /delete/12
    /delete.php?id=3 /deleteUser.do?id=3 /del_post?id=4 /posts/4/mark-as-read /posts/4/publish
    /issues/PROJ-4/close /posts/4/edit /account/delete /cache/clear /clear-cache /delete-account
    /notifications/mark-all-read /newsletter/unsubscribe /help/articles/123/delete /blog/delete/12
    /blog/posts/4/publish /wiki/Main?action=purge
    /files/550e8400-e29b-41d4-a716-446655440000/archive /delete-invoice/12 /beitrag/4/l%C3%B6schen
    /articles/4/supprimer /admin /admin/users /en/administrator/index.php /admin.php?page=2
    /index.php?action=admin;area=ban /users/ada/unfollow /vote.php?id=4

    /blog/my-post/delete /articles/my-post/delete/ /wiki/Main/delete /topics/hello/unsubscribe
    /category/delete-category/4 /support/tickets/close/55 /blog/delete/my-post /blog/hello/publish
    /products/remove?sku=ab /products/publish?id=9 /topics/mark-all-read /docs/delete?id=4
    /blog/my-post/delete.html /account/delete.html /item/delete/4.html /delete.html?name=a

    /delete_invoice.php?invoice=3 /projects/apollo/delete-project /remove_member/alice
    /Employees/DeleteEmployee?name=bob /deletepost.php?id=3 /deleteuser/7 /deleteinvoice/7
    /pages/removepage.action?pageId=3 /userdelete.php?u=3 /invoice_delete.php?n=3 /DeleteLogo
    /teams/red/remove-member /DeleteAllOldInvoices?customerId=3 /close_ticket.php?id=3
    /orders/12/mark-paid /deleteaddress/3 /files/delete/report.pdf /users/ada.smith/ban
    /deleteadmin/3 /removeentity.php?id=3 /deleteasset/3

    /secure/DeleteIssue.jspa?id=1 /secure/DeleteComment!default.jspa?id=1 /user!delete.action?n=1
    /secure/VoteOrWatchIssue.jspa?id=1 /viewtopic.php?t=3&watch=topic&hash=1a2b3c4d
    /index.php?title=Main&action=markpatrolled&rcid=4 /orders/12/reorder /orders/12/refund
    /x?id=4&auth=0123456789abcdef0123456789abcdef /tasks/complete/8 /threads/lock?id=9
    /email/verify/4?expires=1&signature=0123456789abcdef /report.pdf?_wpnonce=abc /t?a=close&n=3
    /administration/users /en/administration /shop2/admin/orders /admin/index.html
"""
CART_ACTIONS = """
    /shop/?add-to-cart=12 /?add_to_wishlist=12&_wpnonce=ab /p/tent?add-to-compare=3 /cart/clear
    /cart/?remove_item=ab12 /index.php?route=account/wishlist/remove /clear-cart /cart/add?id=4
    /basket/removeitem/44 /cart/change?quantity=0 /index.php?products_id=4&action=buy_now
    /?action=yith-woocompare-add-product&id=4 /checkout/cart/add/uenc/aHR0cDov/product/4/
    /wishlist/index/add/product/4/ /catalog/product_compare/add/product/4/ /AddToCart.aspx?sku=a
    /addproducttocart/catalog/4/1/1 /cart.php?action=add&product_id=4 /cart?add=1&id_product=4
    /index.php?controller=cart&add=1&id_product=4 /catalog/?action=ADD2BASKET&id=4
    /catalog/?action=ADD_TO_COMPARE_LIST&id=4 /products/tent/add-to-cart /warenkorb/add/4
    /shop/add-to-cart/4 /wish-list/toggle/4 /shop/cart/add/tent /?wc-ajax=add_to_cart
    /index.php?main_page=shopping_cart&action=remove_product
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

    /sql/delete.html /handbook/git/revert /git/revert.html /current/sql-delete.html /refund
    /departments/administration/ /products/lock?id=9 /product/watch /list?c=new /list?c=lock
    /en/remove-stains /remove-stains?utm_source=a /tag/trash/page/2 /watch/123 /orders/cancelled
    /cancellations /banner/4 /delivery/4 /resettlement/4 /watchlist?id=4 /?action=marketplace
    /secure/Dashboard.jspa /secure/ViewProfile.jspa?name=ada /wiki/Special:RecentChanges
    /docs/delete?lang=de /help/billing/cancel-subscription /news/4/new-rules /list?auth=ldap
    /cancellationpolicy /cancelaciones /elimination /suspenders/4 /rejections /dismissals

    /files/a.pdf?Expires=1&Signature=0123456789abcdef0123&Key-Pair-Id=K /a.zip?token=abc
    /o/4?X-Amz-Signature=0123456789abcdef&X-Amz-Security-Token=abc /o/4?Signature=0123456789abcdef
    /download/4?expires=1&signature=0123456789abcdef

    /cart /wishlist /compare/tent-vs-tarp /compare?products=1,2 /blog/add-to-cart /buy-now
    /docs/api/cart/add /search?q=add+to+cart /products/golf-cart?colour=red /compare/add-ons
    /how-to-add-to-cart /img/add-to-cart.png /bag/address /cartography/update /?view=cart
"""


def scope(*allowed, start="/", **options):
    auth = {"type": "bearer", "token_env": "TOKEN", "allow_links": allowed}
    return Scope(Options(auth=auth, strategy="all", **options), [SITE + start])


@pytest.mark.parametrize("path", ACTIONS.split())
def test_a_link_that_acts_is_refused_only_with_credentials(path):
    url = normalize(SITE + path)
    assert scope().refusal(url, 1) == "action"
    assert Scope(Options(), [SITE + "/"]).refusal(url, 1) is None
    assert scope("*").refusal(url, 1) is None


@pytest.mark.parametrize("path", PAGES.split())
def test_a_page_about_an_action_is_read(path):
    assert scope().refusal(SITE + path, 1) is None
    assert Scope(Options(), [SITE + "/"]).refusal(SITE + path, 1) is None


@pytest.mark.parametrize("path", CART_ACTIONS.split())
def test_a_cart_link_is_refused_with_or_without_credentials(path):
    url, anonymous = normalize(SITE + path), Scope(Options(), [SITE + "/"])
    assert (anonymous.refusal(url, 1), scope().refusal(url, 1)) == ("action", "action")
    assert anonymous.refusal(url, 0) is None
    assert Scope(Options(always_fetch="*"), [SITE + "/"]).refusal(url, 1) is None
    assert scope(always_fetch="*").refusal(url, 1) == "action"
    assert scope("*").refusal(url, 1) is None


@pytest.mark.parametrize(
    "path",
    ["/wiki/Special:UserLogout", "/index.php?title=Special%3AUserLogout", "/Logout!default.jspa"],
)
def test_a_logout_link_is_refused(path):
    assert scope().refusal(normalize(SITE + path), 1) == "excluded"


@pytest.mark.parametrize(
    ("path", "admitted"),
    [
        ("/posts/4/delete", False),
        ("/logout", False),
        ("/x.png?action=delete", False),
        ("/x?_wpnonce=abc", False),
        ("/admin/cron", False),
        ("/icons/delete.png", True),
        ("/wp-admin/images/logo.png", True),
        ("/photo.jpg?token=abc", True),
        ("/avatar.php?id=4", True),
    ],
)
def test_an_image_is_held_to_the_same_rules(path, admitted):
    assert scope(images=True).admits_image(SITE + path) is admitted
    assert scope("*", images=True).admits_image(SITE + path)
    assert Scope(Options(images=True), [SITE + "/"]).admits_image(SITE + path)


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
        ('<a href="/x">Delete invoice</a>', "label"),
        ('<a href="/x"><i class="fa fa-trash-o"></i></a>', "label"),
        ('<a href="/x" class="icon-delete"></a>', "label"),
        ('<a href="/x"><svg><use xlink:href="/i.svg#trash"/></svg></a>', "label"),
        ('<a href="/x"><img src="/icons/delete_16.png"></a>', "label"),
        ('<a href="/x"><i class="material-icons">delete_forever</i></a>', "label"),
        ('<a href="/x">\N{WASTEBASKET}</a>', "label"),
        ('<a href="/x"><i class="fa fa-eye"></i></a>', None),
        ('<a href="/x"><img src="/how-to-delete-a-git-branch.png"></a>', None),
        ('<a href="/x"><i class="fa fa-trash"></i> Waste collection</a>', None),
        ('<a href="/x" class="status-confirmed">Order 12</a>', None),
        ('<a href="/remove-stains">Remove stains</a>', None),
        ('<a href="/sql/delete.html">DELETE</a>', None),
        ('<a href="/docs/tls">Enable TLS</a>', None),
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
