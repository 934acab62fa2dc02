// Table 1, Subtask B: the CNN, without upsampling.
local t = import 'table1.libsonnet';

t.b + t.cnn_bert + t.no_upsampling
