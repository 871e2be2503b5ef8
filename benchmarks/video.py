"""A survey of a video against FFmpeg decoding all its frames, and its memory as the video grows.

Run from the checkout: python -m benchmarks.video VIDEO.MP4 [TIMES]
The video needs its .SRT beside it, in the `[longitude: ...]` dialect, and `ffmpeg` must be on PATH. The longer video
is the same one flown again TIMES over (default 8), a little further east each time.
"""

import re
import sys
import tempfile
from pathlib import Path

from benchmarks.survey import measure
from cocoascout.missions.telemetry.srt import split_cues
from cocoascout.missions.videos.video_files import index_video
from tests.missions.makers import srt

APART_DEG = 0.01


def lengthen(video: Path, times: int, longer: Path) -> None:
    measure("ffmpeg", "-stream_loop", times - 1, "-i", video, "-map", "0:v:0", "-c", "copy", longer)
    frames_s = index_video(video).times_s
    subtitles = next(path for path in video.parent.glob(f"{video.stem}.*") if path.suffix.lower() == ".srt")
    cues, moved = list(split_cues(subtitles.read_text(encoding="utf-8"))), []
    for turn in range(times):
        for time_s, text in cues:
            lon = re.search(r"longt?itude *: *([-\d.]+)", text)
            east = text.replace(lon[1], f"{float(lon[1]) + turn * APART_DEG:.6f}")
            moved.append((time_s + turn * (frames_s[-1] + frames_s[1]), east.strip()))
    longer.with_suffix(".SRT").write_text(srt(moved), encoding="utf-8")


def main() -> None:
    video, times = Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 8
    indexed = index_video(video)
    print(f"{indexed.width_px} x {indexed.height_px}, {indexed.times_s[-1]:.0f} s")
    with tempfile.TemporaryDirectory() as folder:
        longer, survey = Path(folder, "longer.mp4"), (sys.executable, "-m", "cocoascout", "survey")
        lengthen(video, times, longer)
        results = {
            "FFmpeg, decoding only": measure("ffmpeg", "-i", video, "-map", "0:v:0", "-f", "null", "-"),
            "survey": measure(*survey, video, "--out", Path(folder, "once")),
            f"survey, {times} times as long": measure(*survey, longer, "--out", Path(folder, "longer")),
        }
    floor = results["FFmpeg, decoding only"]
    for name, cost in results.items():
        by_clock, by_processor = cost.seconds / floor.seconds, cost.processor_s / floor.processor_s
        print(f"{name:26} {cost}: {by_clock:.2f} times as long, and {by_processor:.2f} times in processor time")


if __name__ == "__main__":
    main()
