import pytest

from shipseal.model.facts import VexProduct, VexStatement
from tests.support.evidence import CRITICAL_VECTOR, cyclonedx, facts_of, openvex, problem, read

PURL = "pkg:npm/quill@1.0.0"
COMPONENTS = [{"name": "app", "components": [{"bom-ref": "q 1", "name": "quill", "purl": PURL}]}]


def said(status="not_affected", **fields):
    return {"vulnerability": "CVE-2031-1", "status": status, **fields}


def analysed(state, ref="q 1", **target):
    return {"id": "CVE-2031-1", "analysis": {"state": state}, "affects": [{"ref": ref, **target}]}


def test_old_and_new_openvex_agree_and_inherit_the_documents_time():
    old = said(products=["pkg:oci/app"], subcomponents=[PURL])
    product = {"@id": "https://example.org/app", "identifiers": {"purl": "pkg:oci/app"}}
    new = said(
        vulnerability={"name": "CVE-2031-1"},
        products=[product | {"subcomponents": [{"@id": PURL}]}],
    )
    expected = VexStatement(
        ("CVE-2031-1",),
        "not_affected",
        (VexProduct("pkg:oci/app", (PURL,)),),
        "2031-01-02T00:30:00.123456Z",
    )
    document = openvex(old, new, timestamp="2031-01-01T18:30:00.123456789-06:00")
    assert read(document).vex == (expected, expected)


@pytest.mark.parametrize(("status", "year"), [("affected", "2032"), ("fixed", "2031")])
def test_an_edit_moves_a_warning_forward_and_never_a_clearance(status, year):
    statement = said(status, timestamp="2031-01-01T00:00:00Z", last_updated="2032-01-01T00:00:00Z")
    assert read(openvex(statement)).vex[0].time.startswith(year)


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        (said("harmless"), "status"),
        (said(timestamp="01/02/2031"), "01/02/2031"),
        (said(vulnerability={}), "no vulnerability"),
        (said(products=[{"@id": "app", "subcomponents": [{}]}]), "identifier"),
    ],
)
def test_unusable_statements(statement, cause):
    assert cause in problem(openvex(statement), "malformed")


@pytest.mark.parametrize(
    ("entry", "products"),
    [
        (analysed("resolved"), [PURL]),
        (analysed("resolved", "urn:cdx:own/1#q%201"), [PURL]),
        (analysed("resolved", "urn:cdx:other/1#q%201"), ["urn:cdx:other/1#q%201"]),
        (analysed("resolved", "urn:cdx:other/1#pkg%3Anpm%2Fquill%401.0.0"), [PURL]),
        (analysed("resolved", "pkg:npm/quill", versions=[{"version": "1.0.0"}]), [PURL]),
        (analysed("resolved", "pkg:npm/quill", versions=[{"range": "vers:npm/>=2"}]), []),
        (analysed("resolved", versions=[{"version": "2.0.0"}]), []),
        (analysed("exploitable", "pkg:npm/quill", versions=[{"range": "*"}]), ["pkg:npm/quill"]),
    ],
)
def test_what_a_cyclonedx_statement_is_about(entry, products):
    bom = cyclonedx(entry, components=COMPONENTS, serialNumber="urn:uuid:own")
    assert [product.id for product in read(bom).vex[0].products] == products


def test_statements_alone_do_not_stand_in_for_a_scan():
    assert facts_of(cyclonedx(analysed("in_triage"))).vulnerabilities is None
    assert facts_of(cyclonedx(analysed("resolved"), components=COMPONENTS)).vulnerabilities is None


def test_an_admitted_flaw_in_a_listed_component_is_a_finding():
    (found,) = facts_of(cyclonedx(analysed("exploitable"), components=COMPONENTS)).vulnerabilities
    assert found.purl == PURL


def test_xml_carries_findings_and_statements_together():
    reading = read(f"""<bom xmlns="http://cyclonedx.org/schema/bom/1.5">
      <metadata><timestamp>2031-01-01T00:00:00Z</timestamp></metadata>
      <components>
        <component bom-ref="q"><name>quill</name><version>1.0.0</version><purl>{PURL}</purl>
          <components/></component>
      </components>
      <vulnerabilities>
        <vulnerability><id>CVE-2031-1</id>
          <references><reference><id>GHSA-1</id></reference></references>
          <ratings><rating><method>CVSSv31</method><vector>{CRITICAL_VECTOR[9:]}</vector></rating>
          </ratings>
          <analysis><state>false_positive</state></analysis>
          <affects><target><ref>q</ref></target></affects>
        </vulnerability>
        <vulnerability><id>CVE-2031-2</id><ratings><rating><score>5.0</score></rating></ratings>
          <affects><target><ref>q</ref></target></affects>
        </vulnerability>
      </vulnerabilities></bom>""")
    assert [(one.severity, one.purl) for one in reading.vulnerabilities] == [
        ("critical", PURL),
        ("medium", PURL),
    ]
    time = "2031-01-01T00:00:00.000000Z"
    assert reading.vex == (
        VexStatement(("CVE-2031-1", "GHSA-1"), "not_affected", (VexProduct(PURL),), time),
    )


@pytest.mark.parametrize("iri", ["CVE-2031-1", "https://example.org/vuln/CVE-2031-1"])
def test_an_advisory_with_no_name_goes_by_its_id(iri):
    assert read(openvex(said(vulnerability={"@id": iri}))).vex[0].ids == ("CVE-2031-1",)


@pytest.mark.parametrize("path", ["", "components/component/"])
def test_the_old_xml_extension_is_refused_by_name(path):
    tags = f"bom/{path}vulnerabilities".split("/")
    opening, closing = "><".join(tags), "></".join(reversed(tags))
    text = f'<{opening}><vulnerability ref="q"><id>A</id></vulnerability></{closing}>'
    assert "1.3" in problem(text, "unread_format")
