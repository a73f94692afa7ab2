"""Writes tags as an XMP sidecar."""

import re
from collections.abc import Iterable
from xml.sax.saxutils import escape

_SIDECAR = """\
<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
  <rdf:Description rdf:about="" xmlns:dc="http://purl.org/dc/elements/1.1/">
   <dc:subject>
    <rdf:Bag>
{items}
    </rdf:Bag>
   </dc:subject>
  </rdf:Description>
 </rdf:RDF>
</x:xmpmeta>
<?xpacket end="w"?>
"""
_NOT_IN_XML = re.compile(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


def sidecar_with(tags: Iterable[str]) -> bytes:
    """Makes a sidecar whose `dc:subject`, the keywords of photo programs, holds the tags."""
    texts = (escape(_NOT_IN_XML.sub("\ufffd", tag)) for tag in tags)
    return _SIDECAR.format(items="\n".join(f"     <rdf:li>{text}</rdf:li>" for text in texts)).encode()
