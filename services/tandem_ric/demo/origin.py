"""The origin server of the video. It knows nothing of CMCD or CMSD.

/N/video.mpd, /N/video.m3u8    a video of N segments, in DASH and in HLS
/N/TRACK/media.m3u8            a track's media playlist
/N/TRACK/NUMBER.mp4            a segment
"""

from aiohttp import web

from tandem_ric.demo import manifests
from tandem_ric.demo.video import AUDIO_TRACK, NUM_SEGMENTS, Video

MANIFESTS = {"DASH": "video.mpd", "HLS": "video.m3u8"}
# From RFC 8216, section 4.
_PLAYLIST_TYPE = "application/vnd.apple.mpegurl"
# Each UE has its own port, which to the browser is another origin than the page's. A segment from
# the browser's cache would not cross the cell.
_HEADERS = {"access-control-allow-origin": "*", "cache-control": "no-store"}


def _number(request: web.Request, name: str, highest: int) -> int:
    if (number := int(request.match_info[name])) > highest:
        raise web.HTTPNotFound(headers=_HEADERS)
    return number


def origin_app(video: Video) -> web.Application:
    routes = web.RouteTableDef()
    root = r"/{length:\d{1,4}}"
    track = root + r"/{track:\d}"

    @routes.get(f"{root}/{MANIFESTS['DASH']}")
    async def mpd(request: web.Request) -> web.Response:
        text = manifests.mpd(_number(request, "length", NUM_SEGMENTS))
        return web.Response(text=text, content_type="application/dash+xml", headers=_HEADERS)

    @routes.get(f"{root}/{MANIFESTS['HLS']}")
    async def multivariant_playlist(_: web.Request) -> web.Response:
        text = manifests.multivariant_playlist()
        return web.Response(text=text, content_type=_PLAYLIST_TYPE, headers=_HEADERS)

    @routes.get(track + "/media.m3u8")
    async def media_playlist(request: web.Request) -> web.Response:
        text = manifests.media_playlist(_number(request, "length", NUM_SEGMENTS))
        return web.Response(text=text, content_type=_PLAYLIST_TYPE, headers=_HEADERS)

    @routes.get(track + r"/{number:\d{1,4}}.mp4")
    async def segment(request: web.Request) -> web.Response:
        index = _number(request, "track", AUDIO_TRACK)
        body = video.segment(index, _number(request, "number", NUM_SEGMENTS))
        kind = "audio" if index == AUDIO_TRACK else "video"
        return web.Response(body=body, content_type=f"{kind}/mp4", headers=_HEADERS)

    app = web.Application()
    app.add_routes(routes)
    return app
