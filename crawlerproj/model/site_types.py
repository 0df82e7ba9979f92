"""The schema.org types with which a site describes itself, often on every page."""

SITE_TYPES = ("WebSite", "Organization", "Corporation", "NewsMediaOrganization", "OnlineStore")
