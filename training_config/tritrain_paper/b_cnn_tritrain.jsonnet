// Table 1, Subtask B: the CNN, tri-trained on the test text.
local t = import 'table1.libsonnet';

t.b + t.cnn_bert + t.tritrain
