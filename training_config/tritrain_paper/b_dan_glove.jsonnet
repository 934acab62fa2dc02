// Table 1, Subtask B: DAN on GloVe.
local t = import 'table1.libsonnet';

t.b + t.dan_glove
