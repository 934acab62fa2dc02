// Table 1, Subtask B: DAN on frozen BERT.
local t = import 'table1.libsonnet';

t.b + t.dan_bert
