// Table 1, Subtask A: the CNN, tri-trained on the test text.
local t = import 'table1.libsonnet';

t.a + t.cnn_bert + t.tritrain
