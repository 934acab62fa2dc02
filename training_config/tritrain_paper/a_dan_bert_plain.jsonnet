// Table 1, Subtask A: DAN on frozen BERT, without upsampling.
local t = import 'table1.libsonnet';

t.a + t.dan_bert + t.no_upsampling
