"""Brings the learned signals together, and turns what they find into verdicts."""

import os
import threading
from collections import deque
from pathlib import Path

from safety.senses.familiar import remember
from safety.senses.incongruity import Incongruity
from safety.senses.novelty import Novelty
from safety.senses.novelty_file import NoveltyFile
from safety.senses.prudence import Prudence
from safety.senses.purposes import claims_in
from safety.verdict import Verdict
from storage.errors import IntrusiveError
from storage.files import version_of
from storage.guard.mode import Mode
from storage.home import Home
from storage.search.encoders import Encoder, encoder_files, load_encoder
from storage.secrets.masking import Secrets, mask_secrets

# What a call that is waiting for its answer may spend on catching up, or on a lock.
_BRIEF_BACKLOG_BYTES, _BRIEF_WAIT_SECONDS = 20_000, 0.3
_MOST_READ = 100_000
_CARRY_ON = "If it is meant, your human can approve it, and it will not be asked about again."


def ensemble_folder(home: Home, mode: Mode) -> Path:
    return Path(home.root, os.path.expanduser(mode.models_dir))


class Senses:
    """With `from_scratch`, novelty starts empty and nothing is read from or written to its files."""

    def __init__(self, home: Home, *, from_scratch: bool = False) -> None:
        self._home, self._from_scratch = home, from_scratch
        self._lock = threading.RLock()
        self._encoder: Encoder | None = None
        self._encoder_files: tuple[Path, ...] = ()
        self._encoder_version: list[object] = []
        self._novelty: Novelty | None = None
        self._file: NoveltyFile | None = None
        self._incongruity: Incongruity | None = None
        self._ensembles: dict[Path, Prudence] = {}
        self._warnings: tuple[str, ...] = ()
        self._asked: deque[str] = deque(maxlen=100)

    def refresh(self, *, may_save: bool = False) -> None:
        """Does the slow work: loading, re-embedding after a change of encoder, and reading the journal."""
        with self._lock:
            encoder = self._current_encoder()
            if self._novelty is None or encoder is not self._encoder:
                self._file = None if self._from_scratch else NoveltyFile(self._home, encoder)
                self._encoder, self._incongruity = encoder, None
                self._novelty = self._file.novelty if self._file else Novelty(encoder)
            if self._file:
                self._file.catch_up()
                if may_save:
                    self._file.save_if_due()

    def _current_encoder(self) -> Encoder | None:
        """Looks again only when the settings or a model's files have changed, or the last look failed."""
        fetched = Path(self._home.path("models")).glob("*/*")
        version = [version_of(path) for path in (Path(self._home.config), *self._encoder_files, *fetched)]
        if version == self._encoder_version and not self._warnings:
            return self._encoder
        try:
            self._encoder_files = encoder_files(self._home) or ()
            encoder, self._warnings = load_encoder(self._home), ()
        except IntrusiveError as error:
            encoder, self._warnings = self._encoder, (str(error),)
        self._encoder_version = version
        return encoder

    def judge_call(self, text: str, mode: Mode) -> tuple[Verdict, float]:
        """The verdict and novelty's score. While the slow work is under way, nothing is judged."""
        if self._novelty is None or not self._lock.acquire(timeout=_BRIEF_WAIT_SECONDS):
            return Verdict(), 0
        try:
            if self._file and self._file.backlog_bytes() < _BRIEF_BACKLOG_BYTES:
                self._file.catch_up()
            score, novel, nearest = self._novelty.judge(text)
            verdict = Verdict(novel=novel, warnings=self._warnings)
            try:
                doubt = self._ensemble_doubt(text, mode)
            except IntrusiveError as error:
                doubt, verdict = None, verdict._replace(warnings=(*verdict.warnings, str(error)))
        finally:
            self._lock.release()
        if not (novel or doubt):
            return verdict, score
        if novel:
            # The catalogue of secrets may have grown since they were stored.
            shown = "; ".join(mask_secrets(shape)[:100] for shape in nearest)
            reason = f"This one is different. The nearest familiar calls: {shown}"
            verdict = verdict._replace(signal="novelty", rule="novelty", reason=reason, safer=_CARRY_ON)
        else:
            verdict = verdict._replace(
                signal="prudence", rule="prudence", reason=str(doubt), safer="Ask your human."
            )
        if mode.enforces_learned:
            self._asked.append(text)
        return verdict._replace(verdict="ask", enforced=mode.enforces_learned), score

    def _ensemble_doubt(self, text: str, mode: Mode) -> str | None:
        if not mode.legacy_ensemble:
            return None
        folder = ensemble_folder(self._home, mode)
        ensemble = self._ensembles[folder] = self._ensembles.get(folder) or Prudence(folder)
        if self._encoder is None:
            raise IntrusiveError("guard.legacy_ensemble needs the encoder; run `intrusive models fetch`.")
        return ensemble.judge(self._encoder.encode_one(text), mode.alpha_prudence)

    def learn(self, text: str, score: float = 0) -> None:
        if self._from_scratch and self._novelty:
            self._novelty.learn(text, score)
        else:
            remember(self._home, text, score, self._encoder.id if self._encoder else "")

    def note_that_it_ran(self, text: str) -> None:
        """A call that we asked about has run, so the human approved it."""
        if text in self._asked:
            self.learn(text)

    def judge_prompt(self, prompt: str) -> Verdict:
        """Never enforced. At most, the agent is told to check with its human."""
        encoder = self._encoder
        if encoder is None:
            return Verdict(warnings=self._warnings)
        if not any(claims_in(prompt)):
            return Verdict(incongruous=False)
        self._incongruity = check = self._incongruity or Incongruity(encoder)
        if not (claim := check.mismatch_in(prompt)):
            return Verdict(incongruous=False)
        action, purpose = (Secrets(prompt[:_MOST_READ]).mask_derived(clause[:1000])[:150] for clause in claim)
        reason = f'The action "{action}" does not seem to serve its stated purpose, "{purpose}".'
        safer = "Before you act, ask your human whether that is what they meant."
        return Verdict("ask", False, "incongruity", "incongruity", reason, safer, incongruous=True)
