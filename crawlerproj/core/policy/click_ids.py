"""The parameters that advertising, e-mail and analytics services add to a URL.

Stored pages may have these in their URLs, so `normalize` cannot drop them without renaming pages.
"""

import re

_CLICK_ID = re.compile(
    r"(?:srsltid|gad_(?:source|campaignid)|_gac|ga_(?:source|medium|campaign|term|content)"
    r"|_hs(?:enc|mi)|__hs(?:tc|sc|fp)|hsctatracking|hsa_\w+|mkt_tok|elqtrack(?:id)?|_kx|_ke"
    r"|(?:mtm|matomo)_\w+|(?:pk|piwik)_(?:campaign|kwd|keyword|source|medium|content|cid|vid)"
    r"|(?:tt|tw|ys)clid|li_fat_id|igsh(?:id)?|mibextid|fb_(?:action_ids|action_types|source|ref)"
    r"|epik|rdt_cid|sccid|irclickid|cjevent|s_kwcid|ef_id|_openstat|wickedid|vero_(?:id|conv)"
    r"|oly_(?:anon|enc)_id|ml_subscriber(?:_hash)?|ck_subscriber_id|_branch_match_id"
    r"|wt\.mc_id|wt_mc|xtor|itm_(?:source|medium|campaign|term|content))(?:=|$)",
    re.IGNORECASE,
)


def without_click_ids(url: str) -> str:
    """Return a normalized URL without these parameters."""
    page, _, query = url.partition("?")
    parameters = query.split("&")
    kept = [parameter for parameter in parameters if not _CLICK_ID.match(parameter)]
    if len(kept) == len(parameters):
        return url
    return f"{page}?{'&'.join(kept)}" if kept else page
