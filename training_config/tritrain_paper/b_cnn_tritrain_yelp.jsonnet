// Table 1, Subtask B: the CNN, tri-trained on Yelp sentences.
local t = import 'table1.libsonnet';

t.b + t.cnn_bert + t.tritrain + { unlabelled:: 'hotel_unlabelled/yelp.txt' }
