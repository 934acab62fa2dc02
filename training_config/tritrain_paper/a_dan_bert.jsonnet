// Table 1, Subtask A: DAN on frozen BERT.
local t = import 'table1.libsonnet';

t.a + t.dan_bert
