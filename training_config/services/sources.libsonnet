// The sentiment services' training data.
local classifier = import 'classifier.libsonnet';
local blitzer(selector) = std.join(' + ', [
  'blitzer/sorted_data_acl/' + domain + selector
  for domain in ['books', 'dvd', 'electronics']
]);
local imdb = 'imdb/aclImdb.tar.gz/train';

{
  imdb(full):: classifier({ type: 'wsub_imdb' }, imdb + '#0.1:', imdb + '#:0.1', full),
  // Books, DVDs and electronics. The first fifth of each domain is its test split.
  blitzer(full):: classifier({ type: 'wsub_blitzer' }, blitzer('#0.3:'), blitzer('#0.2:0.3'), full),
}
