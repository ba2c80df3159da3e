"""Which UE a client is, and which of the origin's paths it may reach."""

import posixpath
import re
from ipaddress import ip_address, ip_network
from urllib.parse import unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tandem_ric.errors import InputError
from tandem_ric.gateway.address_table import read_address_table
from tandem_ric.gateway.messages import Origin
from tandem_ric.gateway.state.addresses import AddressMap, Ue, UeSubnet

CLEAN = "address,ue_id,node\n10.45.0.2,17921,a\n2001:db8:0:7::/64,7,\n"
TABLE = {ip_network("10.45.0.2"): Ue("a", 17921), ip_network("2001:db8:0:7::/64"): Ue(None, 7)}


def read(tmp_path, text):
    (path := tmp_path / "ues.csv").write_bytes(text.encode())
    return read_address_table(path)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n").replace(",", ";"),
        "Lab UEs\n\n" + CLEAN.replace(",", " , ") + ",,\n# a comment\n10.45.0.2,0x4601,a",
        'Node\tOwner\tUE ID\tIP address\na\tAda\t17921.0\t"10.45.0.2"\n\t\t7\t2001:DB8:0:7::/64\n',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    assert read(tmp_path, text) == TABLE


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("10.45.0.2,1\n", "needs a header with `address` and `ue_id`"),
        (CLEAN + "10.45.0.300,1\n", "line 4: address: must be an IP address"),
        (CLEAN + "10.45.0.3/16,1\n", "line 4: address: must be an IP address"),
        (CLEAN + "10.45.0.3,17.921\n", "line 4: ue_id: must be decimal"),
        (CLEAN + "10.45.0.3,1,a\0\n", "line 4: node: String should match"),
        (CLEAN + "10.45.0.3\n", "line 4: ue_id: Field required"),
        (CLEAN + "10.45.0.2,1\n", "line 4: address: line 2 gives it to another UE"),
    ],
)
def test_a_bad_table_names_the_line_and_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=re.escape(f"ues.csv: {cause}")):
        read(tmp_path, text)


def test_the_tables_longest_prefix_goes_before_a_subnets_host_number():
    addresses = AddressMap([UeSubnet.parse("b=10.45.0.0/16")])
    addresses.set_table(TABLE | {ip_network("10.45.0.0/30"): Ue("c", 1)})
    clients = "10.45.0.2", "10.45.0.3", "10.45.1.2", "2001:db8:0:7::9", "10.46.0.1", "::a2d:2"

    assert [addresses.find(ip_address(client)) for client in clients] == [
        *(Ue("a", 17921), Ue("c", 1), Ue("b", 258), Ue(None, 7), None, None)
    ]


@pytest.mark.parametrize(
    ("subnets", "cause"),
    [
        (["10.45.0.1/16"], "has host bits set"),
        (["../a=10.45.0.0/16"], "is not a node's id"),
        (["10.45.0.0"], "is one address"),
        (["a=10.45.0.0/16", "b=10.45.1.0/24"], "overlaps"),
        (["10.45.0.0/16", "10.46.0.0/16"], "would give the same UE ids"),
    ],
)
def test_bad_subnets_are_refused(subnets, cause):
    with pytest.raises(InputError, match=cause):
        AddressMap([*map(UeSubnet.parse, subnets)])


@given(st.lists(st.sampled_from(["/", "/..", ".", "%2e", "%2F", "%25", "2e", "\\", "a", "?"])))
def test_a_located_path_stays_below_the_origins_however_it_is_decoded(parts):
    target = Origin.parse("http://origin.test/media/").locate("/" + "".join(parts))
    path = (target or "/media/").partition("?")[0]

    for _ in range(8):
        assert f"{posixpath.normpath(path.replace('\\', '/'))}/".startswith("/media/")
        path = unquote(path)


@pytest.mark.parametrize(
    ("location", "expected"),
    [
        ("b.m4s?x=%20", "/v/b.m4s?x=%20"),
        ("http://origin.test:80/media/b", "/b"),
        ("/media//other.test/b", "/.//other.test/b"),
        ("/mediation", "http://origin.test/mediation"),
        ("http://[", "http://["),
    ],
)
def test_a_redirect_stays_on_the_gateway_if_it_can(location, expected):
    assert Origin.parse("http://origin.test/media").relocate(location, "/media/v/a") == expected
