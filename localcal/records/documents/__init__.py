"""Full texts: finding the files, reading them, and matching each to its record."""

from localcal.records.documents.attaching import DocumentsReport, import_documents
from localcal.records.documents.finding import Files, sort_files
from localcal.records.documents.reading import read_document

__all__ = ["DocumentsReport", "Files", "import_documents", "read_document", "sort_files"]
