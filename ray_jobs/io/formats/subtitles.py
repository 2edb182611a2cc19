"""WebVTT and SubRip subtitles."""

import io

import webvtt
from webvtt.errors import MalformedCaptionError, MalformedFileError

from ecre_models.errors import InputError
from ray_jobs.io.formats.plain import PlainTextRows


class WebVttRows(PlainTextRows):
    """A reader of a subtitle file, which is one document.

    Offsets point into its text, which is the whole file with line feeds for its line ends and with
    no byte-order mark. The models pass over timings and tags, as they do in any other text.
    """

    _format = "vtt"

    def _check(self, text: str) -> None:
        trimmed = "\n".join(line.rstrip() for line in text.strip().split("\n"))
        try:
            if trimmed:
                webvtt.from_buffer(io.StringIO(trimmed), format=self._format)
        except (MalformedCaptionError, MalformedFileError) as error:
            raise InputError(
                f"{self.location} does not hold .{self._format} subtitles ({error}); if it is "
                "plain text, end its name in .txt"
            ) from None


class SubRipRows(WebVttRows):
    """An SRT file, which is read as a WebVTT file is."""

    _format = "srt"
