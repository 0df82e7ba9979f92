"""Lists the schema.org types and relations that the connectors treat specially."""

URN = "urn:crawlerproj:entity:"

FAQ_TYPES = frozenset(["FAQPage", "QAPage", "Question", "Answer"])
_VALUE_TYPES = frozenset(
    {
        "PostalAddress", "GeoCoordinates", "GeoShape", "GeoCircle", "ImageObject", "ContactPoint",
        "ListItem", "EntryPoint", "MonetaryAmount", "Distance", "Duration", "NutritionInformation",
        "InteractionCounter", "Country", "State", "City", "AdministrativeArea", "Language",
        "Audience", "PeopleAudience", "Schedule", "OfferShippingDetails", "ShippingDeliveryTime",
        "DefinedRegion", "MerchantReturnPolicy", "VirtualLocation", "WebPageElement", "WPHeader",
        "WPFooter", "WPSideBar", "SiteNavigationElement", "HowToStep", "HowToSection",
        "HowToDirection", "HowToTip", "HowToSupply", "HowToTool",
    }
)  # fmt: skip
_VALUE_ENDINGS = ("Rating", "Specification", "Value", "Action")

_PAIRS = {
    "offers": "itemOffered",
    "review": "itemReviewed",
    "hasVariant": "isVariantOf",
    "hasPart": "isPartOf",
    "subEvent": "superEvent",
    "mainEntity": "mainEntityOfPage",
    "about": "subjectOf",
    "employee": "worksFor",
    "member": "memberOf",
    "makesOffer": "offeredBy",
    "subOrganization": "parentOrganization",
    "containsPlace": "containedInPlace",
}
INVERSES = _PAIRS | {back: forth for forth, back in _PAIRS.items()} | {"reviews": "itemReviewed"}


def is_value_type(name: str) -> bool:
    """Return whether items of this type only describe another item, as an address does."""
    return name in _VALUE_TYPES or name.endswith(_VALUE_ENDINGS)


def inverse_of(relation: str) -> str:
    return INVERSES.get(relation, f"{relation}Of")
