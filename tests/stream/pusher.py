"""Pushes a clip as RTMP, again and again, in real time: `pusher.py CLIP URL PAUSE_S`. It pauses after the first time.

It is a program because PyAV holds the interpreter while it connects, so a server in the same process could not answer.
"""

import itertools
import sys
import time

import av

clip, url, pause_s = sys.argv[1], sys.argv[2], float(sys.argv[3])
with av.open(url, "w", "flv") as output, av.open(clip) as source:
    video = source.streams.video[0]
    sent, started_s = output.add_stream_from_template(video), time.monotonic()
    for lap in itertools.count():
        source.seek(0)
        later = lap * video.duration + round(bool(lap) * pause_s / video.time_base)
        for packet in source.demux(video):
            if packet.size:
                packet.pts, packet.dts = packet.pts + later, packet.dts + later
                time.sleep(max(started_s + float(packet.pts * video.time_base) - time.monotonic(), 0))
                packet.stream = sent
                output.mux(packet)
