"""Trains the main-text model, and scores it on sites that it has not seen."""

import argparse
import gzip
import json
import zlib
from collections import defaultdict
from dataclasses import asdict, dataclass
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
from publicsuffixlist import PublicSuffixList
from selectolax.lexbor import LexborHTMLParser

from crawlerproj.core.extract.charsets import as_utf8
from crawlerproj.core.extract.html_tree import parse
from crawlerproj.processing.text.block_model import MODEL_FILE
from crawlerproj.processing.text.blocks import Floats, blocks_of
from crawlerproj.processing.text.browser_view import show_as_browser
from crawlerproj.processing.text.features import Matrix, describe
from crawlerproj.processing.text.layout import layout_of
from crawlerproj.processing.text.main_text import main_content
from crawlerproj.processing.text.trees import Trees
from training.boosting import fit
from training.labels import labels_of, weights_of, word_scores


@dataclass(frozen=True)
class Page:
    file: Path
    site: str
    type: str
    truth: str

    def tree(self) -> LexborHTMLParser:
        return parse(as_utf8(gzip.decompress(self.file.read_bytes()), None)[0])

    def fold(self, folds: int) -> int:
        return zlib.crc32(self.site.encode()) % folds


Example = tuple[Matrix, Floats, Floats]  # These are a page's features, labels and weights.


def pages_in(folder: Path) -> list[Page]:
    suffixes, pages = PublicSuffixList(), []
    with gzip.open(folder / "truth.jsonl.gz", "rt", encoding="utf-8") as lines:
        for row in map(json.loads, lines):
            host = urlsplit(row["url"] or "").hostname or ""
            # shop.example.com and example.co.uk are one site, since they may share their markup.
            site = (suffixes.privatesuffix(host) or host).partition(".")[0]
            pages.append(Page(folder / f"html/{row['id']}.html.gz", site, row["type"], row["text"]))
    return pages


def example_of(page: Page) -> Example | None:
    tree = page.tree()
    show_as_browser(tree)
    if not (page.truth and tree.body and (blocks := blocks_of(tree.body))):
        return None
    layout, labels = layout_of(blocks), labels_of(blocks.texts, page.truth)
    return describe(tree, blocks, layout), labels, weights_of(layout.sizes, labels, page.truth)


def train(examples: list[Example]) -> Trees:
    return fit(*(np.concatenate(part, -1) for part in zip(*examples, strict=True)))


def cross_validate(pages: list[Page], examples: dict[Page, Example], folds: int) -> None:
    """Print the scores of the whole extraction, each page read by a model of the other sites."""
    scores = defaultdict(list)
    for fold in range(folds):
        model = train([each for page, each in examples.items() if page.fold(folds) != fold])
        for page in pages:
            if page.fold(folds) == fold:
                score = word_scores(main_content(page.tree(), model=model).text, page.truth)
                for name in page.type, "all", "has a text" if page.truth else "has none":
                    scores[name].append(score)
    for name, rows in sorted(scores.items()):
        precision, recall, f1 = np.mean(rows, 0)
        print(
            f"{name:14} {len(rows):4}  precision {precision:.3f}  recall {recall:.3f}  F1 {f1:.3f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="has truth.jsonl.gz and html/ID.html.gz")
    parser.add_argument("--folds", type=int, default=10, help="0 skips the cross-validation")
    parser.add_argument("--output", type=Path, default=Path(str(MODEL_FILE)))
    arguments = parser.parse_args()
    pages = pages_in(arguments.folder)
    examples = {page: example for page in pages if (example := example_of(page))}
    np.savez_compressed(arguments.output, **asdict(train(list(examples.values()))))
    print(f"Wrote {arguments.output}, from {len(examples)} pages.")
    cross_validate(pages, examples, arguments.folds)


if __name__ == "__main__":
    main()
