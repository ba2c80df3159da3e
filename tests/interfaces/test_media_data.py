"""CMCD, CMSD and manifests."""

import math
from contextlib import suppress
from urllib.parse import quote, quote_plus

import http_sf
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.origin import MPD
from tandem_ric.interfaces.cmcd import Cmcd, CmcdError, Media, read_cmcd
from tandem_ric.interfaces.cmsd import NO_CAP_KBPS, dynamic_field
from tandem_ric.interfaces.manifests import read_ladder

VERSION_1 = 'bl=21300,br=3200,bs,com.example-x=1,d=4004,nor="a,b",ot=v,sid="s",tb=6000'
VERSION_2 = 'bl=(21300;v 9;a),br=(3200;v 128;a),bs,d=4004,ot=v,sid="s",sta=p,tb=(6000),v=2'
CLAIMS = Cmcd("s", Media.VIDEO, 3200, 6000, duration_s=4.004, buffer_s=21.3, was_starved=True)


@pytest.mark.parametrize("field", [VERSION_1, VERSION_2])
def test_both_versions_read_the_same_in_a_query_and_in_headers(field):
    before, _, after = field.partition(",bs,")

    assert read_cmcd(f"a=1&CMCD={quote(field)}&b=2", {}) == CLAIMS
    assert read_cmcd(f"CMCD={quote_plus(field)}", {}) == CLAIMS
    assert read_cmcd("", {"CMCD-Object": before, "CMCD-Status": f"bs,{after}"}) == CLAIMS


@pytest.mark.parametrize(
    ("field", "expected"),
    [
        ("br=-5,d=0,tb,bl=x,bs=?0,ot=v", Cmcd(media=Media.VIDEO)),
        ("br=(128;a),ot=v", Cmcd(media=Media.VIDEO)),
        ("br=(900;v 100;a),bl=(0;v 500;a),ot=av", Cmcd("", Media.VIDEO, 1000, buffer_s=0)),
        ("ab=(700),ot=v,pr=1.5,tab=(900)", Cmcd("", Media.VIDEO, 700, 900, speed=1.5)),
        ('cid="a\\",br=9",Bad=?,br=5', Cmcd("", Media.VIDEO, 5)),
        ("ot=m,sta=a", Cmcd(speed=0)),
    ],
)
def test_only_valid_keys_about_the_object_are_taken(field, expected):
    assert read_cmcd("", {"CMCD-Request": field}) == expected


def test_no_cmcd_is_none_and_too_much_is_an_error():
    assert read_cmcd("xCMCD=br%3D1", {}) is None
    with pytest.raises(CmcdError, match="over the limit"):
        read_cmcd("", {"CMCD-Object": "a," * 2000 + "a"})


VALUES = st.text('0123456789.-()?:@%"\\ ;=av', max_size=18) | st.text(max_size=4)


@given(st.dictionaries(st.sampled_from(["br", "tb", "d", "bl", "ot", "sid", "pr"]), VALUES))
def test_any_text_gives_finite_claims_or_an_error(members):
    for key, value in members.items():
        with suppress(CmcdError):
            claims = read_cmcd("", {"CMCD-Object": f"{key}={value}"})
            assert all(number is None or 0 <= number < math.inf for number in claims[2:])


@pytest.mark.parametrize(
    ("max_kbps", "upstream", "expected"),
    [
        (1499.2, [], '"tandem";mb=1500'),
        (0, [], '"tandem";mb=1'),
        (math.inf, [], f'"tandem";mb={NO_CAP_KBPS}'),
        (900, ['"a";mb=800', '"b";etp=5'], '"a";mb=800, "b";etp=5, "tandem";mb=800'),
        (900, ['"unclosed'], '"tandem";mb=900'),
    ],
)
def test_the_last_member_has_the_lowest_cap(max_kbps, upstream, expected):
    assert dynamic_field(max_kbps, upstream) == expected
    assert http_sf.parse(expected.encode(), tltype="list")[-1][0] == "tandem"


OTHER_SETS = b"""
<AdaptationSet contentType="video">
  <Representation codecs="hvc1" bandwidth="200000"/>
</AdaptationSet>
<AdaptationSet contentType="video">
  <EssentialProperty schemeIdUri="http://dashif.org/guidelines/trickmode"/>
  <Representation codecs="avc1" bandwidth="9000"/>
</AdaptationSet>
<AdaptationSet contentType="image"><Representation bandwidth="5"/></AdaptationSet></Period>"""
PLAYLIST = b"""#EXTM3U
#EXT-X-STREAM-INF:AVERAGE-BANDWIDTH=1000,BANDWIDTH=428000,CODECS="a,b"
low.m3u8
#EXT-X-I-FRAME-STREAM-INF:BANDWIDTH=9000,URI="i.m3u8"
#EXT-X-STREAM-INF:BANDWIDTH=4628000,AVERAGE-BANDWIDTH=1000
high.m3u8"""


@pytest.mark.parametrize("manifest", [MPD, MPD.replace(b"</Period>", OTHER_SETS), PLAYLIST])
def test_a_ladder_is_that_of_ordinary_playback_with_its_sound(manifest):
    assert read_ladder(manifest) == (428, 4628)


@pytest.mark.parametrize(
    "manifest",
    [
        b"#EXTM3U\n#EXTINF:4,\n1.ts",
        MPD[:-9],
        MPD.replace(b"300000", b"low"),
        MPD.replace(b'version="1.0"', b'version="1.0" encoding="none"'),
    ],
)
def test_anything_else_has_no_ladder(manifest):
    assert read_ladder(manifest) is None
