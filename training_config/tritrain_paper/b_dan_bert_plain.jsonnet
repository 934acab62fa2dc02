// Table 1, Subtask B: DAN on frozen BERT, without upsampling.
local t = import 'table1.libsonnet';

t.b + t.dan_bert + t.no_upsampling
