// Table 1, Subtask A: the CNN, without upsampling.
local t = import 'table1.libsonnet';

t.a + t.cnn_bert + t.no_upsampling
