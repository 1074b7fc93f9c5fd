"""The same jobs, as an expert would write them in other libraries.

A peer returns its figures under the keys of fasteval's JSON report. It imports only what it uses, never
fasteval, and is told what fasteval has to find out: the columns, the type of the ids and the scale.
"""
