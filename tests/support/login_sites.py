"""Sites behind an OAuth token, and behind forms that need JavaScript."""

import base64
import json
import time
import uuid
from urllib.parse import parse_qsl, unquote_plus

from tests.support.site import Says, html, moved

NAME, SECRET = "ada@example.com", 's3crét "pass":+&'


def as_json(value, status=200, **headers):
    return Says(json.dumps(value), status, "application/json", headers)


class TokenServer:
    """Issues tokens that last for so many seconds and so many requests."""

    def __init__(self, serve, *, reads="basic", seconds=3600, uses=1000):
        self.reads, self.seconds, self.uses, self.tokens = reads, seconds, uses, {}
        self.site = serve({"/token": self.issue})
        self.auth = {"type": "oauth2", "token_url": f"{self.site.origin}/token", "client_id": NAME}

    def issue(self, asked):
        form = dict(parse_qsl(asked.body.decode()))
        client = [form.get("client_id"), form.get("client_secret")]
        if self.reads == "basic":
            pair = base64.b64decode(asked.headers.get("authorization", "")[6:]).decode()
            client = list(map(unquote_plus, pair.split(":")))
        if client != [NAME, SECRET] or form["grant_type"] != "client_credentials":
            said = f"No client has the secret {client[-1]}"
            return as_json({"error": "invalid_client", "error_description": said}, 401)
        if form.get("scope", "read") != "read":
            return as_json({"error": "invalid_scope"}, 400)
        self.tokens[token := uuid.uuid4().hex] = [time.monotonic() + self.seconds, self.uses]
        return as_json({"access_token": token, "token_type": "Bearer", "expires_in": self.seconds})

    def guarding(self, pages):
        def guarded(asked):
            left = self.tokens.get(asked.headers.get("authorization", "")[7:], [0, 0])
            if time.monotonic() > left[0] or left[1] <= 0 or asked.path not in pages:
                return Says(status=401)
            left[1] -= 1
            return pages[asked.path]

        return {"*": guarded}


SHELL = '<!doctype html><title>App</title><div id="root"></div><script src="/app.js"></script>'
APP = """
const root = document.getElementById("root");
const post = (body) => fetch("%(post_to)s", { method: "POST", body: JSON.stringify(body) });
function ask(html, next) {
  root.innerHTML = `<input type=search> <div>${html}<button>Forgot it?</button>
    <button id=go disabled>Continue</button></div><p id=said></p>`;
  const input = root.querySelector("div div input");
  input.oninput = () => (go.disabled = false);
  go.onclick = () => next(input.value);
}
function signIn() {
  history.replaceState(null, "", "/login");
  ask("<input placeholder=Email>", (name) => ask("<input type=password>", async (password) => {
    const answer = await (await post({ name, password })).json();
    if (!answer.token) return (said.textContent = answer.error);
    %(area)s.setItem("token", answer.token);
    root.innerHTML = "<h1>Welcome</h1>";
  }));
}
async function show() {
  const token = %(area)s.getItem("token");
  if (!token || location.pathname === "/login") return signIn();
  const answer = await fetch(`/api${location.pathname}`, { headers: { Authorization: token } });
  if (!answer.ok) return signIn();
  ({ title: document.title, body: root.innerHTML } = await answer.json());
}
show();
"""


def single_page_app(serve, *, area="localStorage", uses=1000, post_to="/api/session"):
    """It asks for the name and then the password, and keeps its token in the browser's storage."""
    left = {}

    def session(asked):
        given = json.loads(asked.body)
        if given != {"name": NAME, "password": SECRET}:
            return as_json({"error": f"Wrong password for {given['name']}."}, 401)
        left[token := uuid.uuid4().hex] = uses
        return as_json({"token": token})

    def other(asked):
        if not asked.path.startswith("/api/"):
            return SHELL
        if not left.get(token := asked.headers.get("authorization")):
            return as_json({}, 401)
        left[token] -= 1
        body = (
            "<p>Open every day from nine to five.</p>" * 10 + '<a href="/a">A</a><a href="/b">B</a>'
        )
        return as_json({"title": f"Store {asked.path[4:]}", "body": body})

    script = Says(APP % {"area": area, "post_to": post_to}, type="text/javascript")
    return serve({"*": other, "/api/session": session, "/app.js": script})


def cookie_site(serve, login_page, pages=None):
    """Its /login takes a form or JSON, with the cookie `xsrf` sent back in the field `check`."""
    pages = pages or {"/": html("Members", "/more")}

    def login(asked):
        if asked.method == "GET":
            return Says(login_page, headers={"Set-Cookie": "xsrf=7"})
        text = asked.body.decode()
        given = json.loads(text) if text.startswith("{") else dict(parse_qsl(text))
        if given != {"mail": NAME, "pw": SECRET, "check": "7"}:
            return f"<p>We do not know {given.get('mail')} with {given.get('pw')}.</p>{login_page}"
        return moved("/", 303, **{"Set-Cookie": "sid=1; HttpOnly"})

    def member(asked):
        known = "sid=1" in asked.headers.get("cookie", "")
        return pages.get(asked.path, Says(status=404)) if known else moved("/login")

    return serve({"*": member, "/login": login})


def form_login(site, **more):
    return {"type": "form", "login_url": f"{site.origin}/login", "username": NAME, **more}


PLAIN_FORM = (
    '<title>Sign in</title><form method="post"><input type="hidden" name="check" value="7">'
    '<input type="email" name="mail"><input type="password" name="pw"></form>'
)
