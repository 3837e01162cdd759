"""Which sensor of a table is read, and which column plays which role.

`names` takes a heading apart, and `roles` says what a name suggests. `layout` makes the choice. It is helped by `spec`
for --columns, by `sensors` where sensors stand side by side, and by `keys` and `interleaving` where they take turns in
the rows. `held` finds the columns of a sensor that is slower than the rows.
"""
