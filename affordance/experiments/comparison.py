"""The rows of `affordance compare`: baselines, the paper's method and ours, on the same pairs."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from statistics import fmean

from tqdm import tqdm

from affordance.datasets import Pair
from affordance.evaluation.comparison import seen_by_any
from affordance.evaluation.method_table import MethodScores, markdown_table
from affordance.evaluation.metrics import Scores, bootstrap_interval, centre_gaussian, resize, score
from affordance.evaluation.score_table import PairScore, full_size_hit
from affordance.evaluation.summary import seen_note
from affordance.experiments.ablations import Rows, setting_rows
from affordance.experiments.baselines import DenseBaselines
from affordance.experiments.paper_rows import paper_rows
from affordance.grounder import Grounder, Scene
from affordance.output.wording import counted

_OURS, _OURS_FREE = "**ours**", "**ours, training-free**"


def scenes_of(grounder: Grounder, pairs: Sequence[Pair]) -> Iterator[tuple[Scene, list[Pair]]]:
    """Each photo's scene, with its pairs."""
    groups: dict[Path, list[Pair]] = defaultdict(list)
    for pair in pairs:
        groups[pair.photo].append(pair)
    for photo, group in tqdm(groups.items(), "Comparing", unit="photo"):
        yield grounder.look(photo), group


def gains_table(scores: MethodScores, methods: Sequence[str]) -> str:
    """In Markdown: each of `methods`' mean gain in IoU over every row, with its paired interval."""

    def gain(method: str, row: str) -> str:
        gains = [100 * (a.iou - b.iou) for a, b in zip(scores[method], scores[row], strict=True)]
        low, high = bootstrap_interval(gains)
        return f"{fmean(gains):+z.1f} ({low:+z.1f} to {high:+z.1f})" if row != method else ""

    rows = [[row, *(gain(method, row) for method in methods)] for row in scores]
    header, *lines = (f"| {' | '.join(row)} |" for row in (["IoU gained over", *methods], *rows))
    return "\n".join([header, "|---" * (1 + len(methods)) + "|", *lines])


@dataclass(frozen=True)
class MethodComparison:
    """Of our method, the paper's, or both."""

    ours: Grounder | None
    variants: dict[str, Grounder] = field(default_factory=dict)
    paper: Grounder | None = None

    def report(self, pairs: Sequence[Pair]) -> tuple[str, list[PairScore]]:
        """Markdown tables of the pairs that neither head has seen and of the rest; each score."""
        scored = []
        scores: dict[bool, dict[str, list[Scores]]] = defaultdict(lambda: defaultdict(list))
        counts: Counter[bool | None] = Counter()
        heads = [grounder for grounder in (self.ours, self.paper) if grounder]
        baselines = DenseBaselines(heads[0].backbones.runtime)
        for scene, group in scenes_of(heads[0], pairs):
            seen = seen_by_any(*(head.has_seen(scene.preview) for head in heads))
            counts[seen] += len(group)
            labels = [pair.label() for pair in group]
            for pair, label, rows in zip(
                group, labels, self._rows(scene, group, baselines), strict=True
            ):
                small = resize(label)
                for name, heat in rows:
                    own, hit = score(heat, small), full_size_hit(heat, label)
                    scores[bool(seen)][name].append(own)
                    scored.append(
                        PairScore(*self._method_and_head(name), pair.kind, seen, own, hit)
                    )
        whose = "one of the heads" if len(heads) > 1 else "the head"
        parts = [seen_note(counts[False], counts[None], counts[True], whose)]
        for seen, title in (False, "unseen"), (True, "seen"):
            if count := counts[True] if seen else len(pairs) - counts[True]:
                parts += f"{counted(count, f'{title} pair')}:", markdown_table(scores[seen])
                if not seen:
                    main = (_OURS, "AffordAnything+", "AffordAnything")
                    parts.append(gains_table(scores[seen], [m for m in main if m in scores[seen]]))
        return "\n\n".join(filter(None, parts)), scored

    def _method_and_head(self, name: str) -> tuple[str, str | None]:
        """A row's name as it reads outside its table, and the head that made it."""
        method = name.strip("*").replace("· AA", "AffordAnything").replace("· ", "ours, ")
        if self.paper and method.startswith("AffordAnything+"):
            return method, self.paper.checkpoint
        if self.ours and method.startswith("ours") and name != _OURS_FREE:
            return method, self.ours.checkpoint
        return method, None

    def _rows(
        self, scene: Scene, pairs: Sequence[Pair], baselines: DenseBaselines
    ) -> Iterator[Rows]:
        """For each pair of one photo. All that needs no phrase is done once."""
        tokens, features = baselines.tokens(scene.preview), scene.features
        papers = self.paper and (self.paper.look(pairs[0].photo) if self.ours else scene)
        free = self._untrained and Scene(self._untrained, replace(features, dense=None))
        changed = {name: Scene(variant, features) for name, variant in self.variants.items()}

        def rows(phrase: str) -> Rows:
            yield "centre blob", centre_gaussian()
            for name, cells in tokens.items():
                yield name, (cells @ baselines.text(phrase)).numpy()
            if papers:
                yield from paper_rows(papers, phrase)
            if free:
                yield _OURS_FREE, free.ground(phrase).coarse_heatmap
                yield _OURS, (result := scene.ground(phrase)).coarse_heatmap
                yield from ((f"· {name}", heat) for name, heat in setting_rows(scene, result))
            for name, variant in changed.items():
                yield f"· {name}", variant.ground(phrase).coarse_heatmap

        return (rows(pair.affordance) for pair in pairs)

    @cached_property
    def _untrained(self) -> Grounder | None:
        ours = self.ours
        return ours and Grounder(ours.preset.untrained(), None, ours.backbones.runtime, cached=True)
