from docs.reference import commands, keys

for reference in (commands, keys):
    reference.PAGE.write_text(reference.markdown(), encoding="utf-8")
