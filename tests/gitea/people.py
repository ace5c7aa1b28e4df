"""Accounts and organisations on Gitea, and signing in to planloop with one, over HTTP."""

import html
import re

import httpx

from gitea.repository import Repository
from gitea.server import PASSWORD, Account
from rig import Browser, Json


def register(admin: Account, login: str, **profile: Json) -> None:
    """Much quicker than `Gitea.create_account`, but gives no token."""
    profile = {"email": f"{login}@example.test"} | profile
    admin.post("/admin/users", username=login, password=PASSWORD, must_change_password=False, **profile)


class Organisation:
    def __init__(self, owner: Account, name: str, visibility: str) -> None:
        self.owner = owner
        self.path = f"/orgs/{name}"
        owner.post("/orgs", username=name, visibility=visibility)

    def add_owner(self, login: str) -> None:
        (owners,) = [team for team in self.owner.get(f"{self.path}/teams") if team["name"] == "Owners"]
        self.owner.put(f"/teams/{owners['id']}/members/{login}")

    def add_team(self, *logins: str, on: Repository | None = None, **units: str) -> None:
        """`units` are its rights, as in `code="read"`."""
        rights = {f"repo.{unit}": right for unit, right in units.items()}
        team = self.owner.post(f"{self.path}/teams", name=logins[0], permission="read", units_map=rights)
        for login in logins:
            self.owner.put(f"/teams/{team['id']}/members/{login}")
        if on:
            self.owner.put(f"/teams/{team['id']}/repos/{on.name}")


def authorize(url: str, login: str) -> httpx.URL:
    """Goes through Gitea's own pages, and returns the address that they send the browser back to."""
    with httpx.Client(base_url=httpx.URL(url).join("/"), timeout=30, trust_env=False) as browser:
        browser.post("/user/login", data={"user_name": login, "password": PASSWORD})
        answer = browser.get(url)
        # Gitea asks for consent only the first time.
        if answer.is_success:
            hidden = re.findall(r'<input type="hidden" name="(\w+)" value="([^"]*)">', answer.text)
            form = {name: html.unescape(value) for name, value in hidden}
            answer = browser.post("/login/oauth/grant", data=form | {"granted": "true"})
        return httpx.URL(answer.headers["location"])


class Person(Browser):
    def come_back(self, login: str) -> Json:
        """Begins a sign-in, and returns Gitea's answer."""
        back = authorize(self.post("/sign-in/forge/start")["url"], login)
        return {name: back.params[name] for name in ("code", "state")}

    def sign_in(self, login: str) -> Json:
        """Returns the user."""
        self.post("/sign-in/forge/finish", self.come_back(login))
        return self.get("/me")["user"]
