"""Adjacency lists in about two bits an edge, with random access. docs/formats.md describes the files.

`merging` turns neighbouring lists into the bytes of a *frame*, `frames` stores those under zstd, and `lists`
reads them: single lists with numpy, and whole blocks with the kernel in `unmerge`.
"""
