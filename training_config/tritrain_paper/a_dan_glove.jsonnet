// Table 1, Subtask A: DAN on GloVe.
local t = import 'table1.libsonnet';

t.a + t.dan_glove
