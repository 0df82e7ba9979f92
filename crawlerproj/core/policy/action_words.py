"""The words that commands are made of, and the splitting of a name or a label into them."""

import re


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# These verbs are seldom the name of a page.
STRONG_VERBS = word_set("""
    activate approve ban cancel deactivate decline del delete destroy disable disapprove discard
    dislike dismiss downvote enable erase flush impersonate logoff logout purge reject remove
    reopen resend reset restore revert revoke rollback signout suspend terminate toggle trash
    unapprove unarchive unassign unban unblock undelete unfavorite unflag unfollow unhide
    uninstall unlike unlock unpin unpublish unspam unstar unsubscribe untrash unwatch upvote wipe
    annuleren annuler apagar borrar cancelar cancella deaktivieren désactiver effacer elimina
    eliminar entfernen excluir loeschen löschen radera remover rimuovi slet slett stornieren
    supprimer usun usuń verwijder verwijderen удалить отменить 删除 刪除 削除 삭제
""")
# These verbs name lists and pages far more often than commands, as in /archive/2024.
PAGE_VERBS = word_set("archive new start watch")
# These verbs are the names of things too, so a product or a category may be called so.
NOUN_VERBS = PAGE_VERBS | word_set("block bookmark clone copy drop flag lock pin run set spam star")
# These verbs are common in titles, so they count only where they are applied to something.
WEAK_VERBS = NOUN_VERBS | word_set("""
    accept add apply assign buy change claim clear close complete confirm create deny duplicate
    edit empty execute favorite favourite follow hide import install invite join kill leave like
    mark merge move mute pay publish rebuild refund regenerate renew reorder resolve restart retry
    save send stop submit subscribe switch sync update upgrade vote
""")
VERBS = STRONG_VERBS | WEAK_VERBS
# As a label or a parameter's name, the other weak verbs mostly lead to a page or filter a list.
COMMANDS = STRONG_VERBS | word_set("like mark publish reorder spam subscribe vote")
OBJECTS = word_set("""
    account address all avatar basket booking cache cart comment comments cookies entry favorites
    file history item items key list log logs membership message messages notification
    notifications order page password post product profile read record session sessions settings
    spam subscription task token topic trash unread user wishlist
""")
_FILLERS = word_set("ajax as bulk default do from hard my now permanently quick soft this to")
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])")
_WORD = re.compile(r"[^\W\d_]+")


def _any_of(words: frozenset[str], shortest: int = 0) -> str:
    return "|".join(sorted((w for w in words if len(w) >= shortest), key=lambda w: (-len(w), w)))


# With one of these endings, a verb becomes another word, such as "cancellation" or "rejected".
_ENDING = (
    r"l?(?:a?(?:[ct]i[oó]n|zion|ç[aãoõ]|ment).*"
    r"|(?:[ai]ble|ad[ao]|al|ance|ed|er|ing|ion|ive|ted|ting|tor)s?)"
)
# A short verb begins many other words, so it needs a known object. "Watchlist" is no command.
_JOINED = re.compile(
    rf"({_any_of(VERBS)})(?:as|to|all|allas)?({_any_of(OBJECTS - {'list'})})"
    rf"|({_any_of(OBJECTS)})({_any_of(STRONG_VERBS)})"
    rf"|({_any_of(STRONG_VERBS, shortest=6)})(?!{_ENDING}$)(.{{3,}})"
    r"|(mark)(?!et)(.{3,}ed)"
)


def words_of(text: str) -> list[str]:
    """Split "DeletePost", "delete_my_post" and "deletepost" alike into "delete" and "post"."""
    words: list[str] = []
    for word in _WORD.findall(_CAMEL_CASE.sub(" ", text[:100]).lower()):
        if word not in VERBS and (joined := _JOINED.fullmatch(word)):
            words += filter(None, joined.groups())
        elif word not in _FILLERS:
            words.append(word)
    return words
