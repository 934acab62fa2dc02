// Table 1, Subtask B: the CNN on frozen BERT.
local t = import 'table1.libsonnet';

t.b + t.cnn_bert
