"""Small PDFs, written by hand so that the tests need no PDF writer."""

SCAN = object()

_PICTURE = b"q 612 0 0 792 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID \x80 EI Q\n"
_LOCK = f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{'11' * 32}> /U <{'22' * 32}> >> /ID [<33> <33>]"


def _content(page):
    if page is SCAN:
        return _PICTURE
    if isinstance(page, tuple):
        return b"".join(map(_content, page))
    escaped = (line.replace("(", r"\(").replace(")", r"\)") for line in page.split("\n"))
    lines = "".join(f"({line}) Tj T* " for line in escaped)
    return f"BT /F 9 Tf 12 TL 40 750 Td {lines}ET\n".encode("cp1252")


def pdf(*pages, title="", locked=False):
    """Each page is text, SCAN, or a tuple of both."""
    font = "<< /Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >> >> >>"
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        b"<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} /MediaBox [0 0 612 792] >>".encode(),
        f"<< /Title ({title}) >>".encode(),
    ]
    for content in map(_content, pages):
        objects += [
            f"<< /Type /Page /Parent 2 0 R /Resources {font} /Contents {len(objects) + 2} 0 R >>".encode(),
            b"<< /Length %d >>\nstream\n%s\nendstream" % (len(content), content),
        ]
    data, table = b"%PDF-1.4\n", "0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(data):010} 00000 n \n"
        data += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    size = len(objects) + 1
    trailer = f"trailer\n<< /Size {size} /Root 1 0 R /Info 3 0 R {_LOCK * locked} >>"
    return data + f"xref\n0 {size}\n{table}{trailer}\nstartxref\n{len(data)}\n%%EOF\n".encode()
