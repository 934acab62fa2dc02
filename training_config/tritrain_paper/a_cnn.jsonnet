// Table 1, Subtask A: the CNN on frozen BERT.
local t = import 'table1.libsonnet';

t.a + t.cnn_bert
